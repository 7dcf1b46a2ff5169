// Carries the page's input to the viewer, and the viewer's pictures to the page.
(() => {
  const MOST_IN_FLIGHT = 2; // a second request hides the network's delay
  const IDLE_MS = 30;
  const KEYS = { " ": "space", ArrowLeft: "left", ArrowRight: "right" };
  let canvas, events = [], inFlight = 0, received = -1, shown = -1, timer = null, resized = true;

  function note(...event) {
    if (event[0] === "move" && events.at(-1)?.[0] === "move") events.pop();
    events.push(event);
    exchange();
  }

  function place(event) {
    const box = canvas.getBoundingClientRect();
    return [(event.clientX - box.x) * canvas.width / box.width, (event.clientY - box.y) * canvas.height / box.height];
  }

  async function show(number, jpeg) {
    const picture = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
    if (number > shown) {
      if (canvas.width !== picture.width || canvas.height !== picture.height) {
        [canvas.width, canvas.height] = [picture.width, picture.height];
      }
      canvas.getContext("2d").drawImage(picture, 0, 0);
      canvas.dataset.picture = shown = number;
    }
    picture.close();
  }

  async function exchange() {
    if (inFlight >= MOST_IN_FLIGHT || !canvas.isConnected) return;
    clearTimeout(timer);
    if (resized) events.unshift(["resize", innerWidth, innerHeight, devicePixelRatio]);
    const sent = events;
    [events, resized] = [[], false];
    inFlight += 1;
    const [number, jpeg, busy] = await window.trame.trigger("exchange", [sent, received]);
    inFlight -= 1;
    received = number;
    if (jpeg) show(number, jpeg);
    if (busy || events.length) exchange();
    else if (!inFlight) timer = setTimeout(exchange, IDLE_MS);
  }

  function start() {
    canvas = document.getElementById("viewer");
    if (!canvas) return setTimeout(start, 20);
    canvas.onpointermove = (event) => note("move", ...place(event));
    canvas.onpointerleave = () => note("move", -1, -1);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      note("press", ...place(event), event.button);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => note("release", ...place(event));
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      note("wheel", ...place(event), -event.deltaY / (event.deltaMode ? 3 : 100));
    }, { passive: false });
    window.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in KEYS) event.preventDefault();
      note("key", KEYS[event.key] ?? event.key.toLowerCase());
    };
    window.onresize = window.onfocus = () => { resized = true; };
    exchange();
  }

  start();
})();
