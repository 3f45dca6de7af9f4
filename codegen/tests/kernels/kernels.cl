/*!
[test]
name: ids in two dimensions, with an offset
kernel_name: ids
dimensions: 2
global_size: 4 2
local_size: 2 1
global_offset: 1 5
arg_out: 0 buffer int[8] 5100 5201 5310 5411 6100 6201 6310 6411

[test]
name: values and a private array live across barriers in a function
kernel_name: rotate_twice
global_size: 8
local_size: 4
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_out: 0 buffer int[8] 20 31 2 13 64 75 46 57

[test]
name: barriers in a loop and behind a condition, in three dimensions
kernel_name: relax
dimensions: 3
global_size: 2 2 4
local_size: 2 2 2
arg_in: 1 int 3
arg_out: 0 buffer int[16] 7 13 19 25 31 37 27 9 20 32 44 56 68 64 36 16

[test]
name: atomics across groups
kernel_name: histogram
global_size: 3000
local_size: 10
arg_in: 0 buffer int[4] 0 0 0 0
arg_out: 0 buffer int[4] 1000 1000 1000 -3000

[test]
name: conversions round and saturate
kernel_name: conversions
arg_in: 1 float4 -1.5 2.5 300.0 nan
arg_out: 0 buffer int4[2] 0 2 255 0 -2 2 300 0

[test]
name: maths on three lanes
kernel_name: maths
arg_in: 1 float3 3.0 4.0 12.25
arg_out: 0 buffer float3[3] 9.0 16.0 150.0625 0.0 0.0 0.25 3.0 4.0 12.0 tolerance 2 ulp
!*/

kernel void ids(global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[(y - get_global_offset(1)) * get_global_size(0) + x - get_global_offset(0)] =
        1000 * y + 100 * x + 10 * get_group_id(0) + get_local_id(0);
}

__attribute__((noinline)) int from_neighbour(local int *shared, int value) {
    shared[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[(get_local_id(0) + 1) % 4];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void rotate_twice(global int *data) {
    local int shared[4];
    volatile int own[2] = {data[get_global_id(0)], 10};
    data[get_global_id(0)] = from_neighbour(shared, from_neighbour(shared, own[0])) * own[1] + own[0];
}

kernel void relax(global int *out, int rounds) {
    local int cells[8];
    int id = (get_local_id(2) * 2 + get_local_id(1)) * 2 + get_local_id(0), own = id;
    cells[id] = own;
    for (int round = 0; round < rounds + get_group_id(2); round++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        own += cells[(id + 1) % 8];
        if (round % 2 == 0) {
            barrier(CLK_LOCAL_MEM_FENCE);
            cells[id] = own;
        }
    }
    out[(get_global_id(2) * 2 + get_global_id(1)) * 2 + get_global_id(0)] = own;
}

kernel void print(global int *out) {
    float4 x = (float4)(1, 2.5f, -3, out[0]);
    out[0] = printf("<%d %s 100%% %4.1v4hlf %#v2hhx %v2ld>\n", 7, "ok", x, (uchar2)(250, 1), (long2)(1L << 40, -1));
    printf("<%.2f %c>\n", x.y, 'z');
}

kernel void histogram(global int *bins) {
    atomic_inc(&bins[get_global_id(0) % 3]);
    atomic_dec(&bins[3]);
}

kernel void conversions(global int4 *out, float4 x) {
    out[0] = convert_int4(convert_uchar4_sat_rte(x));
    out[1] = convert_int4_sat_rtn(x);
}

kernel void maths(global float3 *out, float3 x) {
    out[0] = pow(x, 2.0f);
    out[1] = fract(x, out + 2);
}
