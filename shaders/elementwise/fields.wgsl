// The members that every generated kernel's `Params` starts with.
// Axis 0 is the fastest. Places count elements, and a negative stride wraps around.
#for j in 0..NUMBERS
    number{{j}}: NUMBER{{j}},
#endfor
    zero: u32,
#for axis in 0..RANK
    side{{axis}}: u32,
#endfor
#for i in 0..OPERANDS
    offset{{i}}: u32,
#for axis in 0..RANK
    stride{{i}}_{{axis}}: u32,
#endfor
#endfor
