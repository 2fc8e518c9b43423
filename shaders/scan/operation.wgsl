// What a scan does with two elements. The other files say "sum" for either. Defines: T; PRODUCT.

#if PRODUCT
const NOTHING = T(1);
fn joined(a: T, b: T) -> T { return a * b; }
#else
const NOTHING = T(0);
fn joined(a: T, b: T) -> T { return a + b; }
#endif
