// `outermost` hands its TLAS down to `innermost`, through more functions than the rewriter follows.

#define CALLS_1(name, inner) float name(accelerationStructureEXT tlas) { return inner(tlas); }
#define CALLS_4(name, inner) CALLS_1(name##a, inner) CALLS_1(name##b, name##a) CALLS_1(name##c, name##b) CALLS_1(name, name##c)
#define CALLS_16(name, inner) CALLS_4(name##d, inner) CALLS_4(name##e, name##d) CALLS_4(name##f, name##e) CALLS_4(name, name##f)
#define CALLS_64(name, inner) CALLS_16(name##g, inner) CALLS_16(name##h, name##g) CALLS_16(name##i, name##h) CALLS_16(name, name##i)

CALLS_64(level1, innermost)
CALLS_64(level2, level1)
CALLS_64(level3, level2)
CALLS_64(level4, level3)
CALLS_4(outermost, level4)
