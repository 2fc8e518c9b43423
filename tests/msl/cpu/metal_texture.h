// Textures and samplers, after chapter 6.12 of the specification. It shares no code with the interpreter.
#pragma once

namespace cpu {

enum Encoding : uint { UNORM, SNORM, UINT, SINT, FLOAT, UFLOAT, SRGB };
enum Kind { LINE, PLANE, PLANES, VOLUME, CUBE, CUBES };

// The host fills these two. Enumerations have Metal's own numbers.
struct TextureInfo {
    uint encoding, blue_first, bits[4], levels;
    struct { uint size[3], start; } level[16];
};
struct SamplerInfo { uint magnify, minify, mipmap, address[3], compare; };

struct Texel { double channel[4]; };

inline double clamped(double value, double low, double high) { return value > low ? value < high ? value : high : low; }

// A float with five bits of exponent and no sign.
inline double from_small_float(uint bits, int fraction_bits) {
    uint exponent = bits >> fraction_bits, fraction = bits & (1 << fraction_bits) - 1;
    if (exponent == 31) return fraction ? __builtin_nan("") : __builtin_inf();
    return __builtin_ldexp(fraction + (exponent ? 1 << fraction_bits : 0), (exponent ? exponent : 1) - 15 - fraction_bits);
}

struct Image {
    const TextureInfo* info;
    uchar* bytes;

    int size(uint level, int axis) const { return info->level[level].size[axis]; }

    // Metal does not say what a read out of bounds gives, so it stops the run.
    uchar* address(uint level, uint x, uint y, uint z) const {
        if (level >= info->levels || x >= size(level, 0) || y >= size(level, 1) || z >= size(level, 2)) return nullptr;
        ulong texel_bytes = (info->bits[0] + info->bits[1] + info->bits[2] + info->bits[3]) / 8;
        return bytes + info->level[level].start + ((z * size(level, 1) + y) * size(level, 0) + x) * texel_bytes;
    }

    Texel read(uint level, uint x, uint y, uint z) const {
        Texel texel = {{0, 0, 0, 1}};
        const uchar* at = address(level, x, y, z);
        for (uint c = 0, start = 0; c < 4 && info->bits[c]; start += info->bits[c++]) {
            uint bits = info->bits[c], raw = 0;
            for (uint bit = 0; bit < bits; bit++) raw |= uint(at[(start + bit) / 8] >> (start + bit) % 8 & 1) << bit;
            double most = (1ul << bits) - 1, negative = int(raw << 32 - bits) >> 32 - bits, value = raw;
            switch (info->encoding) {
                case UNORM: case SRGB: value /= most; break;
                case SNORM: value = clamped(negative / ((most - 1) / 2), -1, 1); break;
                case SINT: value = negative; break;
                case FLOAT: value = bits == 32 ? as_type<float>(raw) : float(as_type<metal::half>(ushort(raw))); break;
                case UFLOAT: value = from_small_float(raw, bits - 5); break;
            }
            if (info->encoding == SRGB && c < 3)
                value = value <= 0.04045 ? value / 12.92 : __builtin_pow((value + 0.055) / 1.055, 2.4);
            texel.channel[info->blue_first && c < 3 ? 2 - c : c] = value;
        }
        return texel;
    }

    void write(const Texel& texel, uint x, uint y, uint z) const {
        uchar* at = address(0, x, y, z);
        for (uint c = 0, start = 0; at && c < 4 && info->bits[c]; start += info->bits[c++]) {
            uint bits = info->bits[c], raw = 0;
            double value = texel.channel[info->blue_first && c < 3 ? 2 - c : c], most = (1ul << bits) - 1;
            switch (info->encoding) {
                case UNORM: raw = __builtin_rint(clamped(value, 0, 1) * most); break;
                case SNORM: raw = int(__builtin_rint(clamped(value, -1, 1) * (most - 1) / 2)); break;
                case UINT: raw = clamped(value, 0, most); break;
                case SINT: raw = int(clamped(value, -(most + 1) / 2, (most - 1) / 2)); break;
                case FLOAT: raw = bits == 32 ? as_type<uint>(float(value)) : metal::half(value).bits; break;
                case UFLOAT: raw = metal::half(value > 0 ? value : 0).bits >> 15 - bits; break;
            }
            for (uint bit = 0; bit < bits; bit++) {
                uchar &byte = at[(start + bit) / 8], mask = 1 << (start + bit) % 8;
                byte = raw >> bit & 1 ? byte | mask : byte & ~mask;
            }
        }
    }
};

// The face that `v` points at. `local` gets the coordinates across it, and the distance along its axis.
inline int project(const double* v, double* local, int face = -1) {
    double x = __builtin_fabs(v[0]), y = __builtin_fabs(v[1]), z = __builtin_fabs(v[2]);
    if (face < 0) face = z >= x && z >= y ? 4 + (v[2] < 0) : y >= x ? 2 + (v[1] < 0) : v[0] < 0;
    double sign = face % 2 ? -1 : 1;
    local[0] = face < 2 ? -sign * v[2] : face < 4 ? v[0] : sign * v[0];
    local[1] = face / 2 == 1 ? sign * v[2] : -v[1];
    local[2] = sign * v[face / 2];
    return face;
}

struct Lookup {
    Image image;
    SamplerInfo sampler;
    Kind kind;
    double coords[3], level, gradients[2][3], reference;
    int offset[3], component, face;
    uint layer;
    bool has_gradients, compares;

    int axes() const { return kind == LINE ? 1 : kind == VOLUME ? 3 : 2; }

    void prepare() {
        uint layers = image.size(0, 2) / (kind >= CUBE ? 6 : 1);
        if (layer >= layers) layer = layers - 1;
        if (kind >= CUBE) {
            double at[3], step[3];
            face = project(coords, at);
            for (auto& gradient : gradients) {
                project(gradient, step, face);
                for (int a = 0; a < 2; a++) gradient[a] = (step[a] - at[a] * step[2] / at[2]) / at[2] / 2;
            }
            for (int a = 0; a < 2; a++) coords[a] = (at[a] / at[2] + 1) / 2;
        }
        if (!has_gradients) return;
        double longest = 0;
        for (auto& gradient : gradients) {
            double squared = 0;
            for (int a = 0; a < axes(); a++) squared += __builtin_pow(gradient[a] * image.size(0, a), 2);
            if (squared > longest) longest = squared;
        }
        level = __builtin_log2(longest) / 2;
    }

    Texel tap(uint level, long* index) const {
        long z = layer;
        if (kind >= CUBE) {
            double side = image.size(level, 0), s = (2 * index[0] + 1) / side - 1, t = (2 * index[1] + 1) / side - 1;
            double directions[6][3] = {{1, -t, -s}, {-1, -t, s}, {s, 1, t}, {s, -1, -t}, {s, -t, 1}, {-s, -t, -1}}, at[3];
            z = 6 * layer + project(directions[face], at);
            for (int a = 0; a < 2; a++) index[a] = clamped((at[a] / at[2] + 1) / 2 * side, 0, side - 1);
        }
        for (int a = 0; kind < CUBE && a < axes(); a++) {
            long side = image.size(level, a), mode = sampler.address[a], period = mode == 3 ? 2 * side : side;
            index[a] = mode == 0 ? long(clamped(index[a], 0, side - 1)) : (index[a] % period + period) % period;
            if (index[a] >= side) index[a] = period - 1 - index[a];
        }
        Texel texel = image.read(level, index[0], index[1], kind == VOLUME ? index[2] : z);
        // The bits of an MTLCompareFunction stand for less, equal and greater.
        double depth = texel.channel[0];
        if (compares) texel.channel[0] = sampler.compare >> (reference < depth ? 0 : reference == depth ? 1 : 2) & 1;
        return texel;
    }

    // The texels around the position, with x in the lowest bit of their number, and their weights.
    void footprint(uint level, bool linear, Texel* texels, double* weights) const {
        int missing = -1, count = 1 << axes();
        for (int corner = 0; corner < count; corner++) {
            long index[3] = {};
            int outside = 0;
            weights[corner] = 1;
            for (int a = 0; a < axes(); a++) {
                double position = coords[a] * image.size(level, a) + offset[a] - (linear ? 0.5 : 0);
                double share = linear ? position - __builtin_floor(position) : 0;
                index[a] = __builtin_floor(position) + (corner >> a & 1);
                weights[corner] *= corner >> a & 1 ? share : 1 - share;
                outside += index[a] < 0 || index[a] >= image.size(level, a);
            }
            if (kind >= CUBE && linear && outside == 2) missing = corner;
            texels[corner] = tap(level, index);
        }
        for (int c = 0; missing >= 0 && c < 4; c++)
            texels[missing].channel[c] =
                (texels[missing ^ 1].channel[c] + texels[missing ^ 2].channel[c] + texels[missing ^ 3].channel[c]) / 3;
    }

    Texel sample() const {
        double chosen = sampler.mipmap ? clamped(level, 0, image.info->levels - 1) : 0, weights[8];
        if (sampler.mipmap == 1) chosen = __builtin_ceil(chosen - 0.5);
        Texel result = {}, texels[8];
        for (uint at = chosen; at < chosen + 1; at++) {
            footprint(at, level > 0 ? sampler.minify : sampler.magnify, texels, weights);
            for (int corner = 0; corner < 1 << axes(); corner++)
                for (int c = 0; c < 4 && weights[corner]; c++)
                    result.channel[c] += (1 - __builtin_fabs(at - chosen)) * weights[corner] * texels[corner].channel[c];
        }
        return result;
    }

    Texel gather() const {
        Texel at[4];
        double weights[4];
        footprint(0, true, at, weights);
        return {{at[2].channel[component], at[3].channel[component], at[1].channel[component], at[0].channel[component]}};
    }
};

}  // namespace cpu

namespace metal {

enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };
struct sampler { const cpu::SamplerInfo* info; };
struct level { float value; level(float value) : value(value) {} };
template <int Axes, bool Cube> struct gradient {
    vec<float, Axes> along[2];
    gradient(vec<float, Axes> x, vec<float, Axes> y) : along{x, y} {}
};
using gradient2d = gradient<2, false>;
using gradient3d = gradient<3, false>;
using gradientcube = gradient<3, true>;

template <class T, cpu::Kind Kind, access Access, bool Depth> struct texture {
    cpu::Image image;
    static constexpr bool cube = Kind >= cpu::CUBE, layered = Kind == cpu::PLANES || Kind == cpu::CUBES;
    static constexpr int axes = Kind == cpu::LINE ? 1 : Kind == cpu::VOLUME || cube ? 3 : 2;

    uint get_width(uint lod = 0) const { return image.size(lod, 0); }
    uint get_height(uint lod = 0) const { return image.size(lod, 1); }
    uint get_depth(uint lod = 0) const { return image.size(lod, 2); }
    uint get_array_size() const { return image.size(0, 2) / (cube ? 6 : 1); }
    uint get_num_mip_levels() const { return image.info->levels; }
    void fence() { static_assert(Access == access::read_write); }

    // After the coordinates come any layer, and then any level.
    template <class At> auto read(At at, uint first = 0, uint second = 0) const {
        static_assert(Access != access::write && !cube && __is_same(scalar_of<At>, uint));
        return result(image.read(layered ? second : first, lane(at, 0), axes > 1 ? lane(at, 1) : 0, layered ? first : depth_of(at)));
    }
    template <class At> void write(vec<T, 4> value, At at, uint layer = 0) const {
        static_assert((Access == access::write || Access == access::read_write) && __is_same(scalar_of<At>, uint));
        cpu::Texel texel = {{double(value[0]), double(value[1]), double(value[2]), double(value[3])}};
        image.write(texel, lane(at, 0), axes > 1 ? lane(at, 1) : 0, layered ? layer : depth_of(at));
    }
    template <class... Rest> auto sample(Rest... rest) const { return result(lookup(rest...).sample()); }
    template <class... Rest> float sample_compare(Rest... rest) const { return result(lookup(rest...).sample()); }
    template <class... Rest> auto gather(Rest... rest) const { return four(lookup(rest...).gather()); }
    template <class... Rest> auto gather_compare(Rest... rest) const { return four(lookup(rest...).gather()); }

  private:
    template <class At> static uint depth_of(At at) { return axes == 3 ? lane(at, 2) : 0; }
    static vec<T, 4> four(cpu::Texel t) { return {T(t.channel[0]), T(t.channel[1]), T(t.channel[2]), T(t.channel[3])}; }
    static auto result(cpu::Texel texel) {
        if constexpr (Depth) return float(texel.channel[0]);
        else return four(texel);
    }

    template <class At, class... Options> cpu::Lookup lookup(sampler how, At at, Options... options) const {
        static_assert(Access == access::sample && (lanes_of<At> ? lanes_of<At> : 1) == axes);
        cpu::Lookup found = {image, *how.info, Kind};
        for (int a = 0; a < axes; a++) found.coords[a] = lane(at, a);
        (take(found, options), ...);
        found.prepare();
        return found;
    }
    static void take(cpu::Lookup& found, uint layer) { static_assert(layered); found.layer = layer; }
    static void take(cpu::Lookup& found, int layer) { take(found, uint(layer)); }
    static void take(cpu::Lookup& found, float depth) { static_assert(Depth); found.compares = true, found.reference = depth; }
    static void take(cpu::Lookup& found, level lod) { static_assert(Kind != cpu::LINE); found.level = lod.value; }
    static void take(cpu::Lookup& found, component which) { found.component = int(which); }
    template <int N> static void take(cpu::Lookup& found, vec<int, N> offset) {
        static_assert(N == axes && !cube);
        for (int a = 0; a < N; a++) found.offset[a] = offset[a];
    }
    template <int N, bool Cube> static void take(cpu::Lookup& found, gradient<N, Cube> given) {
        static_assert(N == axes && Cube == cube, "each kind of texture has its own type of gradient");
        found.has_gradients = true;
        for (int a = 0; a < N; a++) found.gradients[0][a] = given.along[0][a], found.gradients[1][a] = given.along[1][a];
    }
};

#define TEXTURE(name, kind, depth) template <class T, access A> using name = texture<T, cpu::kind, A, depth>;
#define WITH_DEPTH(end, kind) TEXTURE(texture##end, kind, false) TEXTURE(depth##end, kind, true)
TEXTURE(texture1d, LINE, false) TEXTURE(texture3d, VOLUME, false)
WITH_DEPTH(2d, PLANE) WITH_DEPTH(2d_array, PLANES) WITH_DEPTH(cube, CUBE) WITH_DEPTH(cube_array, CUBES)
#undef TEXTURE
#undef WITH_DEPTH

}  // namespace metal
