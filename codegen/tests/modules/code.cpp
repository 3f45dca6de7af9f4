#include <cassert>

extern "C" {
extern int cleanups;
int chosen(int), computed(long), classify(int, int), filtered(int);

void raise_kind(int kind) {
    if (kind == 1) throw 1;
    if (kind == 2) throw 2L;
    if (kind == 3) throw 3.0;
}
}

template <class Thrown, class Call> bool throws(Call call) {
    try { call(); } catch (Thrown) { return true; }
    return false;
}

int main() {
    assert(chosen(21) == 42 && computed(0) == 1 && computed(1) == 2);
    assert(classify(0, 0) == 0 && classify(0, 1) == 1 && classify(0, 2) == 2);
    assert(throws<int>([] { classify(1, 0); }) && cleanups == 0);
    assert(throws<double>([] { classify(0, 3); }) && cleanups == 1);
    assert(throws<int>([] { filtered(1); }) && filtered(2) < 0);
}
