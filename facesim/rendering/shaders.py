"""The GLSL that lights a face.

Light is summed at the vertices, and a fragment only corrects it for the tilt of the relief: without a GPU, the
fragments of small triangles are what a frame costs. Colours are linear as squares of sRGB, which is near enough.
"""

from dataclasses import dataclass

import numpy as np

from facesim.rendering.light import Light
from facesim.rendering.materials import Surface
from facesim.rendering.wrinkles import STEEPEST


@dataclass(frozen=True)
class _Finish:
    scatter: float = 0.0
    """How far light bleeds past a shadow's edge, reddened as in flesh."""
    gloss: float = 0.0
    sharpness: float = 10.0
    pores: float = 0.0
    """How far they tilt the skin."""
    flatness: float = 0.0
    """For textures that are already lit."""
    defines: tuple[str, ...] = ()


_FINISHES = {
    "skin": _Finish(scatter=1.0, gloss=0.13, sharpness=19, pores=0.75, defines=("WRINKLES",)),
    "photo": _Finish(scatter=0.6, gloss=0.04, sharpness=14, pores=0.4, flatness=0.55, defines=("WRINKLES",)),
    "matte": _Finish(scatter=1.0, gloss=0.05, sharpness=14, defines=("WRINKLES",)),
    "eye": _Finish(scatter=0.3, flatness=0.45, defines=("CATCHLIGHT",)),
    "wet": _Finish(scatter=0.6, flatness=0.12, gloss=0.2, sharpness=22, defines=("ENCLOSED",)),
    "hair": _Finish(gloss=0.05, sharpness=30, defines=("STRANDS",)),
    "cloth": _Finish(),
}

_VERTEX = """
in vec4 vertexMC;
in vec3 direction, reach, depths, tint;
in vec4 places;
uniform mat4 MCDCMatrix, MCVCMatrix;
out vec4 diffuse;  // and then the highlights
out vec4 place;  // in the texture, and in the maps of the relief
#ifdef CATCHLIGHT
out vec4 glint;  // how far the normal is from mirroring the lamp, and how bright the lamp is here
#endif
#ifdef WRINKLES
out vec4 creasing;  // each layer's depth, and how bright the key's highlight is
out vec4 tilting;  // how the light grows with a tilt to the left and upward, and the tilt that mirrors the key
#endif

vec3 lambert(float cosine, float share) {
    vec3 wrap = 0.2 * SOFTNESS * SOFTNESS + SCATTER * vec3(0.1, 0.04, 0.03);
    vec3 unshadowed = mix(vec3(share), vec3(sqrt(share)), SCATTER * vec3(0.2, 0.06, 0.03));
    return max(cosine + wrap, 0.0) / (1.0 + wrap) * unshadowed;
}

float highlight(vec3 normal, vec3 light, vec3 eye) {
    vec3 halfway = normalize(light + eye);
#ifdef STRANDS
    vec3 strand = normalize(cross(normal, cross(normal, vertexMC.xyz - vec3(0.0, 0.005, -0.175))));
    float along = dot(strand, halfway);
    return pow(1.0 - along * along, SHARPNESS) * max(dot(normal, light), 0.0);
#else
    float cosine = max(dot(normal, halfway), 0.0), lobe = 1.0 / (1.0 + SHARPNESS * (1.0 - cosine * cosine));
    return lobe * lobe;
#endif
}

void main() {
    gl_Position = MCDCMatrix * vertexMC;
    place = places;
    vec3 normal = normalize(direction + 1e-9);
    vec3 eye = normalize(-(MCVCMatrix * vertexMC).xyz * mat3(MCVCMatrix));
    vec3 share = clamp(reach, 0.0, 1.2), power = POWERS * share;
    float grazing = 1.0 - clamp(dot(normal, eye), 0.0, 1.0);

    vec3 open = mix(vec3(share.z * share.z), vec3(share.z), 0.3 + SCATTER * vec3(0.4, 0.2, 0.14));
    vec3 light = POWERS.x * vec3(1.0, 0.99, 0.97) * lambert(dot(normal, KEY), share.x)
        + POWERS.y * vec3(0.9, 1.0, 1.12) * lambert(dot(normal, FILL), share.y)
        + POWERS.z * vec3(0.94, 1.0, 1.07) * (1.0 + 0.2 * normal.y) * open;
    vec3 evened = mix(light, vec3(min(1.0, 0.6 * share.x + 0.75 * share.z)) * (0.68 + 0.4 * share.z), FLATNESS);
    diffuse.rgb = evened * tint * tint;
#ifdef ENCLOSED
    diffuse.rgb *= mix(vec3(1.12, 0.8, 0.72), vec3(1.0), min(1.3 * share.z, 1.0));  // by light that flesh has reflected
#endif
    diffuse.a = GLOSS * (power.y * highlight(normal, FILL, eye) + 0.6 * pow(grazing, 3.0) * share.z * share.z);
#ifdef CATCHLIGHT
    vec3 lamp = normalize(eye + 0.22 * (KEY - eye * dot(KEY, eye)));
    glint = vec4(normal - lamp, smoothstep(0.2, 0.5, share.z));
#endif
#ifdef WRINKLES
    vec3 level = normalize(vec3(normal.z, 0.0, 1e-4 - normal.x));
    mat3 frame = mat3(level, cross(normal, level), normal);
    vec3 key = KEY * frame, fill = FILL * frame, halfway = (KEY + eye) * frame;
    float lit = power.x * smoothstep(-0.15, 0.25, key.z);
    vec2 rake = lit * key.xy + power.y * smoothstep(-0.15, 0.25, fill.z) * fill.xy + vec2(0.0, 0.6 * power.z);
    tilting = vec4(rake / (light.g + 0.15), halfway.xy / max(halfway.z, 0.3));
    creasing = vec4(depths, GLOSS * lit);
#else
    diffuse.a += GLOSS * power.x * highlight(normal, KEY, eye);
#endif
}
"""

_FRAGMENT = """
uniform sampler2D albedo;
in vec4 diffuse, place;
#ifdef CATCHLIGHT
in vec4 glint;
#endif
#ifdef WRINKLES
uniform sampler2D relief0, relief1, relief2;
in vec4 creasing, tilting;
#endif
//VTK::Output::Dec

void main() {
    vec4 texel = texture(albedo, place.xy);
    vec3 colour = texel.rgb * texel.rgb * diffuse.rgb;
#if defined(CATCHLIGHT)
    float away = length(glint.xyz);
    colour += glint.w * (0.9 - 0.9 * smoothstep(0.035, 0.075, away) + 0.03 * max(0.4 - away, 0.0));
#elif defined(STRANDS)
    colour += diffuse.a * (0.15 + 14.0 * texel.rgb * texel.rgb);
#elif defined(WRINKLES)
    vec4 a = texture(relief0, place.zw), b = texture(relief1, place.zw), c = texture(relief2, place.zw);
    vec3 relief = mat3(a.rgb, b.rgb, c.rgb) * creasing.xyz;
    vec2 tilt = 2.0 * STEEPEST * (relief.xy - 0.502 * (creasing.x + creasing.y + creasing.z));
    vec2 pores = PORES * (vec2(a.a, b.a) - 0.502);
    float open = 1.0 / (1.0 + 2.0 * relief.z);
    float shade = max(1.0 + dot(tilt + 0.25 * pores, tilting.xy), 0.35) * open / (1.0 + 0.7 * dot(tilt, tilt));
    colour *= shade * (1.0 + (1.0 - min(shade, 1.0)) * vec3(0.24, -0.05, -0.12));  // a fold glows with its own blood

    vec2 miss = tilting.zw - tilt - pores;
    float lobe = 1.0 / (1.0 + SHARPNESS * (0.4 + c.a) * dot(miss, miss));
    float bare = clamp(2.5 * texel.r / USUAL_RED - 1.2, 0.1, 1.0);  // painted hair does not shine as skin does
    colour += (diffuse.a + 3.0 * c.a * creasing.w * lobe * lobe) * bare * open * open;
#else
    colour += diffuse.a;
#endif
    gl_FragData[0] = vec4(sqrt(max(colour, 0.0)), texel.a);
}
"""


def has_wrinkles(finish: str) -> bool:
    return "WRINKLES" in _finish(finish).defines


def shader_code(surface: Surface, light: Light) -> tuple[str, str]:
    """The vertex shader and the fragment shader."""
    chosen, crispness = _finish(surface.finish), 1.5 - light.softness
    numbers = {name: getattr(chosen, name.lower()) for name in ("SCATTER", "GLOSS", "PORES", "FLATNESS")}
    numbers |= {"SHARPNESS": chosen.sharpness * crispness, "SOFTNESS": light.softness, "STEEPEST": STEEPEST}
    numbers |= {"USUAL_RED": np.percentile(surface.texture[::8, ::8, 0], 70) / 255 + 0.01}
    vectors = dict(zip(("KEY", "FILL", "POWERS"), (*light.directions, light.powers), strict=True))
    values = {name: f"{value:.4f}" for name, value in numbers.items()}
    values |= {name: f"vec3{tuple(np.round(vector, 4).tolist())}" for name, vector in vectors.items()}
    values |= dict.fromkeys(chosen.defines, "")
    header = "//VTK::System::Dec\n" + "".join(f"#define {name} {value}\n" for name, value in values.items())
    return header + _VERTEX, header + _FRAGMENT


def _finish(name: str) -> _Finish:
    return _FINISHES.get(name, _FINISHES["skin"])  # a newer facesim may know more of them
