#version 450
// Operands that kernels lack: images, masks with parameters, matrices, structured control flow and GLSL.std.450.

layout(constant_id = 4) const int TAPS = 3;
layout(set = 0, binding = 1) uniform sampler2D picture;
layout(set = 0, binding = 2, row_major) uniform Scene { mat4 turn; dvec2 range; } scene;
layout(set = 1, binding = 0) coherent buffer Counts { uint counts[]; };
layout(location = 0) flat in int mode;
layout(location = 1) centroid in vec2 place;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(1e-40, -0.0, 1.0 / 3.0, 3e38);
    for (int tap = 0; tap < TAPS * 2; tap++) colour += textureLodOffset(picture, place, tap, ivec2(1, -2));
    switch (mode) {
    case -1: discard;
    case 2: colour = inverse(scene.turn) * normalize(colour); break;
    default: colour.yx = dFdx(place) * float(scene.range.x * 0.1lf);
    }
    atomicAdd(counts[counts.length() - 1], 1u);
}
