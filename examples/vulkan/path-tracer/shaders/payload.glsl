// What a ray found. After a miss, `t` is negative and `color` is the light of the sky.
struct Hit {
    vec3 color;
    float t;
    vec3 normal;
    float metal;
    vec3 faceNormal;
    float gloss;
};
