// The page's components. Their templates are in index.html.
import { address, canvases, connect, notify, open, page, send, state, useCamera } from "./link.js";

const TICKS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200]; // [s]
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const UNKNOWN = [null, null, ""], SCROLLING = "scrolling", SLOP = 6; // how far a finger may stray in a tap [px]

const sideOf = (name) => name.startsWith("jaw") ? "" : name.match(/_(left|right)$/)?.[1] ?? "";
const waiting = () => state.heard < page.sent;
const levelOf = (name) => state.readings[name]?.[0] ?? null;
const notches = (event) => -event.deltaY / (event.deltaMode ? 3 : 100);
const clamp = (share) => Math.min(Math.max(share, 0), 1);
const words = ([level, sd, mark]) =>
  level === null ? "not known" : [level.toFixed(2), sd !== null && `± ${sd.toFixed(2)}`, mark].filter(Boolean).join(" ");

function clock(seconds, decimals = 2) {
  const rounded = +Math.max(seconds, 0).toFixed(decimals);
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}

/** Where a pointer is, as shares of the element that listens. */
function placeOf(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height];
}

/** Each as a computed value of its own, so that a component is not drawn again for every frame that plays. */
const ofPlayer = (...names) => Object.fromEntries(names.map((name) => [name, () => state.player?.[name]]));

const components = {
  choice: { props: ["option", "label"] },
  toggle: { props: ["option", "label"] },
  panel: {},
  pin: { props: ["name", "label"] },
  position: { computed: { player: () => state.player ?? {} } },

  row: {
    props: ["name", "code", "title", "sides", "limit"],
    computed: {
      label() { return `${this.code} ${this.title}`.trim(); },
      split() { return this.sides.length > 0 && (!state.linked || state.listing === "Weakness"); },
      idle() { return ![this.name, ...this.sides].some(levelOf); },
      found() { return state.found?.name === this.name; },
      pinnable: () => !!state.timeline && ["Action units", "Muscles"].includes(state.listing),
    },
  },

  level: {
    props: ["name", "label", "limit", "sides"],
    data: () => ({ asked: null }),
    computed: {
      side() { return sideOf(this.name); },
      reading() { return state.readings[this.name] ?? UNKNOWN; },
      value() { return this.asked && state.heard < this.asked.number ? this.asked.level : this.reading[0]; },
      spoken() { return this.limit && this.value !== null ? `${Math.round(this.value)} degrees` : words(this.reading); },
      uneven() {
        const [right, left] = this.sides.map(levelOf);
        return Math.abs(right - left) > 0.045 ? { _right: right, _left: left } : {};
      },
    },
    watch: { value(level) { if (level !== this.asked?.level) this.asked = null; } },
    methods: {
      share(level) { return clamp(this.limit ? 0.5 + level / this.limit / 2 : level); },
      enter(level, continued = false) {
        send("set", { [this.name]: level }, continued);
        this.asked = { level, number: page.sent };
      },
    },
  },

  // A browser moves a slider as soon as it is touched. Here a finger must tap it or go along it, so that a swipe scrolls.
  slider: {
    props: ["value", "min", "max", "step"],
    emits: ["slide"],
    data: () => ({ dragging: false, touch: null }),
    methods: {
      slide() {
        if (this.touch) return;
        this.$emit("slide", this.$el.valueAsNumber, this.dragging);
        this.dragging = true;
      },
      swipe({ targetTouches: [now] }) {
        const [across, down] = ["screenX", "screenY"].map((axis) => Math.abs(now[axis] - this.touch?.[axis]));
        if (down > Math.max(across, SLOP)) [this.touch, this.$el.value] = [SCROLLING, this.value];
        else if (across > SLOP) this.touch = null;
      },
      lift() {
        const tapped = this.touch && this.touch !== SCROLLING;
        this.touch = null;
        if (tapped) this.slide();
        this.dragging = false;
      },
    },
  },

  number: {
    props: ["text", "label", "min", "max"],
    emits: ["enter"],
    data: () => ({ typed: null }),
    updated() { if (this.typed === null && document.activeElement === this.$el) this.$el.select(); }, // typing still replaces it
    methods: {
      commit() {
        const typed = this.typed?.trim(), number = Number(typed?.replace(",", "."));
        this.typed = null;
        if (!typed) return;
        if (number >= this.min && number <= this.max) this.$emit("enter", number);
        else notify(`"${typed}" is not a number from ${this.min} to ${this.max}`);
      },
    },
  },

  pads: {
    computed: {
      pads() {
        const [open, left, right, yaw, pitch] = ["jaw_open", "jaw_left", "jaw_right", "gaze_yaw", "gaze_pitch"].map(levelOf);
        const [across, up] = Object.values(state.layout.groups.Head).at(-1).map((row) => row.limit);
        return [{
          title: "Jaw", words: open === null ? "" : `open ${open.toFixed(2)}`, x: 0.5 + (left - right) / 2, y: +open, rest: 0,
          levels: (x, y) => ({ jaw_left: 2 * x - 1, jaw_right: 1 - 2 * x, jaw_open: y }),
        }, {
          title: "Gaze", words: yaw === null ? "" : `yaw ${Math.round(yaw)}, pitch ${Math.round(pitch)}`,
          x: clamp(0.5 + yaw / across / 2), y: clamp(0.5 - pitch / up / 2), rest: 0.5,
          levels: (x, y) => ({ gaze_yaw: (2 * x - 1) * across, gaze_pitch: (1 - 2 * y) * up }),
        }];
      },
    },
    methods: {
      drag(event, pad) {
        const begins = event.type === "pointerdown" && !event.button;
        if (begins) event.currentTarget.setPointerCapture(event.pointerId);
        else if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        send("set", pad.levels(...placeOf(event).map(clamp)), !begins);
      },
    },
  },

  room: {
    data: () => ({ pointer: [0, 0], fingers: new Map() }),
    computed: {
      ...ofPlayer("status"),
      filmed: () => state.player?.video ?? false,
      faces: () => state.player?.faces.length > 1 ? state.places : [],
      busy: () => !state.still || waiting(),
      banner() {
        const { status, hidden, working, playing, live } = state.player ?? {};
        if (state.busy || page.opening || state.problem) return state.busy || page.opening || state.problem;
        if (state.starting) return "The tissue solver is starting ...";
        if (status === "partial") return `Partly hidden${hidden && ` (${hidden})`}: what is grey or unsure is a guess`;
        if (status === "lost") return live && playing ? "No face in view" : "No face in this frame";
        return working && !status ? "Looking for a face ..." : "";
      },
    },
    mounted() {
      canvases.push(this.$refs.face, this.$refs.video);
      const stage = this.$refs.stage, density = () => Math.min(devicePixelRatio, 2);
      const resize = () => send("resize", stage.clientWidth * density(), stage.clientHeight * density());
      new ResizeObserver(resize).observe(stage);
      Vue.watch(() => page.connections, resize);
    },
    methods: {
      press(event) {
        event.currentTarget.setPointerCapture(event.pointerId);
        this.fingers.set(event.pointerId, placeOf(event));
        if (this.fingers.size === 1) send("press", placeOf(event), event.button);
        else send("release", false);
      },
      move(event) {
        const place = this.pointer = placeOf(event), before = this.fingers.get(event.pointerId);
        const other = [...this.fingers].find(([id]) => id !== event.pointerId)?.[1];
        if (before) this.fingers.set(event.pointerId, place);
        if (!(before && other)) return send("move", place);
        const span = (one) => Math.hypot(...one.map((share, k) => (share - other[k]) * state.size[k])) + 1;
        send("zoom", place.map((share, k) => (share + other[k]) / 2), span(place) / span(before));
      },
      release(event) {
        this.fingers.delete(event.pointerId);
        send("release", event.type === "pointerup");
      },
      wheel(event) { send("zoom", placeOf(event), 1.15 ** notches(event)); },
      key(event) {
        const factor = { "+": 1.15, "=": 1.15, "-": 1 / 1.15 }[event.key];
        if (event.ctrlKey || event.metaKey) return;
        if (factor) send("zoom", [0.5, 0.5], factor);
        else if (event.shiftKey && event.key in ARROWS) send("orbit", ARROWS[event.key].map((sign) => 0.03 * sign));
      },
    },
  },

  transport: {
    computed: {
      ...ofPlayer("playing", "face", "flipped", "fitted"),
      faces: () => state.player?.faces.some((number) => number !== (state.player.face ?? 0)) ? state.player.faces.join() : "",
      flippable: () => state.player?.video && state.player.beside,
    },
  },

  curves: {
    computed: {
      timeline: () => state.timeline,
      titles: () => Object.fromEntries(Object.values(state.layout.groups).flatMap(Object.values).flat()
        .map(({ name, code, title }) => [name, `${code} ${title}`.trim()])),
      ticks() {
        const { start, end } = state.timeline, step = TICKS.find((tick) => tick >= (end - start) / (innerWidth > 900 ? 9 : 4));
        const times = Array.from({ length: 10 }, (_, k) => step * (k + Math.ceil(Math.max(start, 0) / step)));
        return times.map((time) => [(time - start) / (end - start), clock(time, (step < 1) + (step < 0.1))]).filter(([share]) => share < 0.93);
      },
    },
    methods: { placed: ([left, right]) => ({ left: `${left / 10}%`, width: `${(right - left) / 10}%` }) },
  },

  playhead: {
    computed: { share: () => clamp((state.player.time - state.timeline.start) / (state.timeline.end - state.timeline.start)) },
    methods: { scrub: (share) => send("seek", state.timeline.start + share * (state.timeline.end - state.timeline.start)) },
  },
};

function shortcut(event) {
  const { target } = event, key = event.key.toLowerCase(), { layer, colouring } = state.layout?.options ?? {};
  if (!layer || event.altKey || target.matches(".number")) return;
  const time = target.matches("[aria-label=Time]"), step = ARROWS[event.key]?.[0];
  let command = {
    r: ["reset"], p: ["save_pose"], s: ["screenshot"], v: ["record"],
    c: ["choose", "colouring", colouring[(colouring.indexOf(state.colouring) + 1) % colouring.length]],
    ...Object.fromEntries(layer.map((name, k) => [k + 1, ["choose", "layer", name]])),
  }[key];
  if (event.repeat) command = null;
  if (key === " " && state.player && !target.matches("button, a, [type=checkbox]")) command = ["play", !state.player.playing];
  if (step && !event.shiftKey && (time || !target.matches("[type=range]"))) command = ["seek", step, "rows"];
  if (event.ctrlKey || event.metaKey) command = { z: [event.shiftKey ? "redo" : "undo"], y: ["redo"] }[key];
  if (!command) return;
  event.preventDefault();
  send(...command);
}

function reveal({ slider }) {
  const input = document.querySelector(`[name=${slider}]`) ?? document.querySelector(".found [type=range]");
  input.focus({ preventScroll: true });
  input.scrollIntoView({ block: "center" });
}

const colors = { background: "#16181d", surface: "#262a32", "surface-light": "#363b46", "surface-bright": "#a0a7b4", primary: "#56d6be", error: "#ff9a9a" };
const app = Vue.createApp({ template: "#viewer", computed: { playable: () => !!state.player, waiting } });
app.use(Vuetify.createVuetify({
  theme: { defaultTheme: "dark", themes: { dark: { colors } } },
  defaults: {
    VBtn: { variant: "flat", ripple: false },
    VSwitch: { color: "primary", density: "compact", hideDetails: true, ripple: false },
  },
}));
Object.assign(app.config.globalProperties, { state, page, send, open, useCamera, address, clock, sideOf, words, notches });
Object.entries(components).forEach(([name, component]) => app.component(name, { template: `#${name}`, ...component }));
connect();
app.mount("#app");
addEventListener("keydown", shortcut);
Vue.watch(() => state.title, (title) => { document.title = title ? `facesim: ${title}` : "facesim"; });
Vue.watch(() => state.found, reveal, { flush: "post" });
