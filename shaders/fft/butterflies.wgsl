// The Fourier transform of one invocation's few points, in registers. Stage s gets `twist_s` and `butterfly_s`.
// Defines: STAGES; RADIX_0 and so on, each a power of two or odd; and those of roots.wgsl.

#include "roots.wgsl"

#for s in 0..STAGES
#define R RADIX_{{s}}
alias Points_{{s}} = array<Complex, R>;

// Multiplies point t by `first` * root(t * part). The powers come from two exact roots, which keeps their
// error to a few units in the last place.
fn twist_{{s}}(v: ptr<function, Points_{{s}}>, first: Complex, part: u32, whole: u32, unit: T) {
    let power1 = root(part, whole, unit);
    let power2 = times(power1, power1);
    let power3 = times(power2, power1);
    let base0 = first;
    #if R > 4
    let power4 = root(4u * part, whole, unit);
    #for q in 1..(R + 3) / 4
    let base{{q}} = times(base{{q - 1}}, power4);
    #endfor
    #endif
    #for t in 0..R
    #if t % 4 == 0
    (*v)[{{t}}] = times((*v)[{{t}}], base{{t / 4}});
    #else
    (*v)[{{t}}] = times((*v)[{{t}}], times(base{{t / 4}}, power{{t % 4}}));
    #endif
    #endfor
}

#for t in 0..R
const ROOT_{{s}}_{{t}} = vec2(cos(2.0 * PI * t / R), -sin(2.0 * PI * t / R));
#endfor

#if R % 2 == 0
// Levels of two-point transforms, each of which doubles the length that is done.
fn butterfly_{{s}}(v: ptr<function, Points_{{s}}>) {
    #for level in 0..5
    #if 1 << level < R
    {
        let was = *v;
        #for j in 0..R / 2
        #define TURN (j % (1 << level) * (R >> level + 1))
        #if TURN == 0
        let odd{{j}} = was[{{j + R / 2}}];
        #elif 4 * TURN == R
        let odd{{j}} = conjugate(was[{{j + R / 2}}].yx);
        #else
        let odd{{j}} = times(was[{{j + R / 2}}], ROOT_{{s}}_{{1 * TURN}});
        #endif
        #undef TURN
        (*v)[{{2 * j - j % (1 << level)}}] = was[{{j}}] + odd{{j}};
        (*v)[{{2 * j - j % (1 << level) + (1 << level)}}] = was[{{j}}] - odd{{j}};
        #endfor
    }
    #endif
    #endfor
}
#else
// The defining sum. Points t and R - t meet conjugate roots, so they are paired.
fn butterfly_{{s}}(v: ptr<function, Points_{{s}}>) {
    let first = (*v)[0];
    #for t in 1..R / 2 + 1
    let sum{{t}} = (*v)[{{t}}] + (*v)[{{R - t}}];
    let difference{{t}} = (*v)[{{t}}] - (*v)[{{R - t}}];
    (*v)[0] += sum{{t}};
    #endfor
    #for k in 1..R / 2 + 1
    {
        var even = first + sum1 * ROOT_{{s}}_{{k}}.x;
        var odd = difference1 * ROOT_{{s}}_{{k}}.y;
        #for t in 2..R / 2 + 1
        even += sum{{t}} * ROOT_{{s}}_{{k * t % R}}.x;
        odd += difference{{t}} * ROOT_{{s}}_{{k * t % R}}.y;
        #endfor
        (*v)[{{k}}] = even - conjugate(odd.yx);
        (*v)[{{R - k}}] = even + conjugate(odd.yx);
    }
    #endfor
}
#endif
#undef R
#endfor
