#include <assert.h>
#include <stdint.h>
#include <string.h>

extern int number, shared, last, *optional, *const member, __start_registry[], __stop_registry[];
extern char zeros[1 << 30], *verbatim;
extern const void *const pointers[4];
extern const int distances[2];
extern long tentative;
extern __thread int per_thread;
extern __thread long per_thread_zero;
int overridden = 2;

static int order;
void early(void) { order = order * 10 + 1; }
void late(void) { order = order * 10 + 2; }

int main(void) {
    assert(number == 42 && zeros[(1 << 30) - 1] == 0);
    assert(!strcmp(pointers[0], "ello") && pointers[0] == (char *)pointers[1] + 1);
    assert(*(long *)pointers[2] == 7 && ((long *)pointers[3])[1] == -2);
    assert(!strcmp((char *)distances + distances[0], "hello"));
    assert((uintptr_t)distances + distances[1] == (uintptr_t)&number);
    assert(!optional && overridden == 2 && tentative == 0 && (uintptr_t)&tentative % 64 == 0);
    assert(shared == 5 && member == &shared);
    assert(per_thread == 9 && per_thread_zero == 0);
    assert(__stop_registry - __start_registry == 2 && __start_registry[1] == 20);
    assert(last == 4 && *verbatim == 11);
    assert(order == 12);
}
