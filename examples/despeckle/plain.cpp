// The filter of stencils/srad.stc in plain OpenMP loops.
#include "image.hpp"

#include <algorithm>
#include <cmath>

// With a halo that repeats the edge, nothing flows over the rim.
static void repeat_edges(float *in, long width, long height, long pitch)
{
    std::copy_n(in, width, in - pitch);
    std::copy_n(in + (height - 1) * pitch, width, in + height * pitch);
    for (long y = 0; y < height; y++) {
        in[y * pitch - 1] = in[y * pitch];
        in[y * pitch + width] = in[y * pitch + width - 1];
    }
}

static void find_edges(const float *in, float *c, long width, long height, long pitch, float noise)
{
#pragma omp parallel for
    for (long y = 0; y < height; y++)
#pragma omp simd
        for (long i = y * pitch; i < y * pitch + width; i++) {
            const float here = in[i], west = in[i - 1] - here, east = in[i + 1] - here;
            const float south = in[i - pitch] - here, north = in[i + pitch] - here;
            const float bend = (west + east + south + north) / 4;
            const float squares = west * west + east * east + south * south + north * north;
            const float seen = (squares / 2 - bend * bend) / ((here + bend) * (here + bend));
            const float flow = noise * (1 + noise) / (noise * noise + seen);
            c[i] = flow < 1 ? flow : 1;
        }
}

static void diffuse(const float *in, const float *c, float *out, long width, long height, long pitch)
{
#pragma omp parallel for
    for (long y = 0; y < height; y++)
#pragma omp simd
        for (long i = y * pitch; i < y * pitch + width; i++) {
            const float here = in[i];
            const float from_before = c[i] * (in[i - 1] - here + (in[i - pitch] - here));
            const float from_after = c[i + 1] * (in[i + 1] - here) + c[i + pitch] * (in[i + pitch] - here);
            out[i] = here + dt / 4 * (from_before + from_after);
        }
}

static void despeckle(Image &image, long steps)
{
    const long width = image.width, height = image.height, pitch = width + 2;
    std::vector<float> first(pitch * (height + 2)), second(first.size()), third(first.size());
    float *in = &first[pitch + 1], *out = &second[pitch + 1], *c = &third[pitch + 1];
    image.copy_to(in, pitch);
    for (long step = 0; step < steps; step++) {
        const float deviation = speckle * std::exp(-decay * dt * step);
        repeat_edges(in, width, height, pitch);
        find_edges(in, c, width, height, pitch, deviation * deviation);
        diffuse(in, c, out, width, height, pitch);
        std::swap(in, out);
    }
    image.copy_from(in, pitch);
}

int main(int argc, char **argv)
{
    return filter_files(argc, argv, despeckle);
}
