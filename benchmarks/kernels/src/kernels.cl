// Each kernel reads `in` and writes one float for each of SIDE * SIDE work-items.
#define ARGUMENTS global const float *in, global float *out

#if defined(saxpy)
kernel void run(ARGUMENTS) {
    size_t id = get_global_id(0);
    out[id] = 2.5f * in[id] + in[id ^ 1];
}
#elif defined(matrix)
kernel void run(ARGUMENTS) {
    size_t id = get_global_id(0), row = id / SIDE, column = id % SIDE;
    float sum = 0;
    for (int k = 0; k < SIDE; k++) sum += in[row * SIDE + k] * in[k * SIDE + column];
    out[id] = sum;
}
#elif defined(mandelbrot)
kernel void run(ARGUMENTS) {
    size_t id = get_global_id(0);
    float a = (int)(id % SIDE) * (3.0f / SIDE) - 2, b = (int)(id / SIDE) * (2.0f / SIDE) - 1, x = 0, y = 0;
    int steps = 0;
    for (; steps < 200 && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
    }
    out[id] = steps;
}
#elif defined(reduction)
kernel void run(ARGUMENTS) {
    local float partial[64];
    size_t id = get_local_id(0);
    partial[id] = in[get_global_id(0)];
    for (size_t width = 32; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < width) partial[id] += partial[id + width];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = partial[0];
}
#elif defined(maths)
kernel void run(ARGUMENTS) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = exp(x) * sin(x) + log(1 + x) * sqrt(x);
}
#endif
