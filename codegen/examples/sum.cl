kernel void sum(global const uint *numbers, global uint *total, local uint *partial) {
    size_t id = get_local_id(0);
    partial[id] = numbers[get_global_id(0)];
    for (size_t half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < half_size) partial[id] += partial[id + half_size];
    }
    if (id == 0) atomic_add(total, partial[0]);
}
