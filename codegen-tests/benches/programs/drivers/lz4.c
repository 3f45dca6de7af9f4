#include "workload.h"
#include "lib/lz4.h"
#include "lib/lz4hc.h"
#define XXH_INLINE_ALL
#include <xxhash.h>

int main(int argc, char **argv) {
    int size = scale_of(argc, argv) * 500000, room = LZ4_compressBound(size);
    char *text = make_text(size), *packed = malloc(room), *back = malloc(size);
    for (int level = 0; level <= 9; level += 3) {
        int packed_size = level ? LZ4_compress_HC(text, packed, size, room, level) : LZ4_compress_default(text, packed, size, room);
        unsigned long long hash = 0;
        for (int i = 0; i < 16; i++) {
            if (LZ4_decompress_safe(packed, back, packed_size, size) != size) return 1;
            hash = XXH3_128bits_withSeed(back, size, hash).low64 ^ XXH3_64bits(back + i, 9 * i * i);
        }
        printf("%d %d %llx\n", level, packed_size, hash);
    }
    return 0;
}
