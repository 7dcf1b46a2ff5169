"""The GLSL that lights a face.

Light is summed at the vertices, and a fragment only multiplies it into the texture: without a GPU, the fragments of
small triangles are what a frame costs. Colours are linear as squares of sRGB, which is near enough and cheap.
"""

from dataclasses import dataclass

import numpy as np

from facesim.rendering.materials import Surface


@dataclass(frozen=True)
class _Finish:
    scatter: float = 0.0
    """How far light bleeds past a shadow's edge, reddened as in flesh."""
    gloss: float = 0.0
    sharpness: float = 10.0
    flatness: float = 0.0
    """For textures that are already lit."""
    defines: tuple[str, ...] = ()


_FINISHES = {
    "skin": _Finish(scatter=1.0, gloss=0.065, sharpness=30, defines=("WRINKLES",)),
    "photo": _Finish(scatter=0.6, gloss=0.012, sharpness=26, flatness=0.6, defines=("WRINKLES",)),
    "eye": _Finish(scatter=0.3, flatness=0.45, defines=("CATCHLIGHT",)),
    "wet": _Finish(scatter=0.6, flatness=0.15, gloss=0.10, sharpness=36),
    "hair": _Finish(gloss=0.04, sharpness=60, defines=("STRANDS",)),
    "cloth": _Finish(),
}

_VERTEX = """
in vec4 vertexMC;
in vec3 direction, reach, compression, tint;
in vec4 places;
uniform mat4 MCDCMatrix, MCVCMatrix;
out vec3 diffuse;
out vec2 place;
#ifdef CATCHLIGHT
out vec4 glint;  // how far the normal is from mirroring the lamp, and how bright the lamp is here
#else
out float shine;
#endif
#ifdef WRINKLES
out vec3 creasing;
out vec2 wrinklePlace;
#endif

vec3 lambert(float cosine, float share) {
    vec3 wrap = 0.06 + SCATTER * vec3(0.2, 0.08, 0.05);
    vec3 unshadowed = mix(vec3(share), vec3(sqrt(share)), SCATTER * vec3(0.35, 0.1, 0.04));
    return max(cosine + wrap, 0.0) / (1.0 + wrap) * unshadowed;
}

float highlight(vec3 normal, vec3 light, vec3 eye) {
    vec3 halfway = normalize(light + eye);
#ifdef STRANDS
    vec3 strand = normalize(cross(normal, cross(normal, vertexMC.xyz - vec3(0.0, 0.005, -0.175))));
    float along = dot(strand, halfway);
    return pow(1.0 - along * along, SHARPNESS * 0.5) * max(dot(normal, light), 0.0);
#else
    float cosine = max(dot(normal, halfway), 0.0);
    return pow(cosine, SHARPNESS) + 0.3 * pow(cosine, 0.2 * SHARPNESS);
#endif
}

void main() {
    gl_Position = MCDCMatrix * vertexMC;
    place = places.xy;
    vec3 normal = normalize(direction + 1e-9);
    vec3 eye = normalize(-(MCVCMatrix * vertexMC).xyz * mat3(MCVCMatrix));
    vec3 share = clamp(reach, 0.0, 1.0);
    float grazing = pow(1.0 - clamp(dot(normal, eye), 0.0, 1.0), 3.0);

    vec3 open = mix(vec3(share.z * share.z), vec3(share.z), 0.3 + SCATTER * vec3(0.5, 0.2, 0.12));
    vec3 light = vec3(0.77, 0.76, 0.74) * lambert(dot(normal, KEY), share.x)
        + vec3(0.155, 0.17, 0.195) * lambert(dot(normal, FILL), share.y)
        + vec3(0.19, 0.2, 0.215) * (1.0 + 0.2 * normal.y) * open;
    light = mix(light, vec3(min(1.0, 0.6 * share.x + 0.75 * share.z)) * (0.68 + 0.4 * share.z), FLATNESS);
    diffuse = light * tint * tint;
#ifdef CATCHLIGHT
    glint = vec4(normal - normalize(eye + vec3(-0.13, 0.12, 0.0)), smoothstep(0.2, 0.5, share.z));
#else
    shine = GLOSS * (share.x * highlight(normal, KEY, eye) + 0.4 * share.y * highlight(normal, FILL, eye)
        + 1.1 * grazing * share.z * share.z);
#endif
#ifdef WRINKLES
    vec3 squeezed = smoothstep(vec3(0.01), vec3(0.15, 0.19, 0.15), compression);
    creasing = AT_REST * vec3(0.45, 0.55, 0.7) + squeezed * mix(vec3(0.8, 0.62, 0.8), vec3(1.0), AT_REST);
    wrinklePlace = places.zw;
#endif
}
"""

_FRAGMENT = """
uniform sampler2D albedo;
in vec3 diffuse;
in vec2 place;
#ifdef CATCHLIGHT
in vec4 glint;
#else
in float shine;
#endif
#ifdef WRINKLES
uniform sampler2D wrinkles;
in vec3 creasing;
in vec2 wrinklePlace;
#endif
//VTK::Output::Dec

void main() {
    vec4 texel = texture(albedo, place);
    vec3 colour = texel.rgb * texel.rgb * diffuse;
#ifdef CATCHLIGHT
    float away = length(glint.xyz);
    colour += glint.w * (0.9 - 0.9 * smoothstep(0.035, 0.075, away) + 0.03 * max(0.4 - away, 0.0));
#elif defined(STRANDS)
    colour += shine * (0.15 + 14.0 * texel.rgb * texel.rgb);
#else
    colour += shine * clamp(2.5 * texel.r / USUAL_RED - 1.2, 0.1, 1.0);  // painted hair does not shine as skin does
#endif
#ifdef WRINKLES
    colour *= max(1.0 + dot(texture(wrinkles, wrinklePlace).rgb - 0.502, creasing) * vec3(1.0, 1.2, 1.25), 0.2);
#endif
    gl_FragData[0] = vec4(sqrt(max(colour, 0.0)), texel.a);
}
"""


def has_wrinkles(finish: str) -> bool:
    return "WRINKLES" in _finish(finish).defines


def shader_code(surface: Surface, wrinkles_at_rest: float, lights: np.ndarray) -> tuple[str, str]:
    """The vertex shader and the fragment shader."""
    chosen = _finish(surface.finish)
    numbers = {name: getattr(chosen, name.lower()) for name in ("SCATTER", "GLOSS", "SHARPNESS", "FLATNESS")}
    numbers |= {"AT_REST": wrinkles_at_rest, "USUAL_RED": np.percentile(surface.texture[::8, ::8, 0], 70) / 255 + 0.01}
    values = {name: f"{value:.4f}" for name, value in numbers.items()}
    values |= {
        name: f"vec3{tuple(np.round(light, 4).tolist())}" for name, light in zip(("KEY", "FILL"), lights, strict=True)
    }
    values |= dict.fromkeys(chosen.defines, "")
    header = "//VTK::System::Dec\n" + "".join(f"#define {name} {value}\n" for name, value in values.items())
    return header + _VERTEX, header + _FRAGMENT


def _finish(name: str) -> _Finish:
    return _FINISHES.get(name, _FINISHES["skin"])  # a newer facesim may know more of them
