struct Box {
    vec3 low, high;
};

layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Boxes { Box at[]; };

// Whether a ray's line enters the sphere inside a box. `outward` leads from the centre to that point.
bool meetsSphere(Contact contact, out float t, out vec3 outward) {
    Box box = Boxes(models[contact.model].vertices).at[contact.primitive];
    float radius = 0.5 * (box.high.x - box.low.x);
    vec3 origin = contact.origin - 0.5 * (box.low + box.high), direction = contact.direction;
    float lengthSquared = dot(direction, direction);
    float tNearest = -dot(origin, direction) / lengthSquared;
    vec3 nearest = origin + tNearest * direction;
    float halfChordSquared = radius * radius - dot(nearest, nearest);
    if (halfChordSquared < 0) return false;
    t = tNearest - sqrt(halfChordSquared / lengthSquared);
    outward = origin + t * direction;
    return true;
}

Hit shadeSphere(Contact contact, vec3 outward) {
    Model model = models[contact.model];
    vec3 tint = model.pattern == BEADS ? 0.7 + 0.3 * cos(2.4 * contact.primitive + vec3(0, 1.2, 2.4)) : vec3(1);
    vec3 normal = facingNormal(contact, outward);
    return Hit(model.color * tint, contact.t, normal, model.metal, normal, model.gloss);
}
