// Shows the scene that Python drew, turns the pointer's gestures into messages, and withdraws the
// verdict as soon as anything on the screen differs from what was solved. That has to be judged
// here, since a busy kernel does not hear of a change.

const SLIP = 4; // pixels that the pointer may move in a click

const PAGE = `
  <div class="paper"><img draggable="false" alt="The primal and the dual"><div class="marks"></div></div>
  <div class="readings"><div class="primal"></div><div class="dual"></div></div>
  <div class="verdict" role="status"></div>`;

function render({ model, el }) {
  el.className += " svmforms-board mathjax_ignore tex2jax_ignore";
  el.innerHTML = PAGE;
  const part = (selector) => el.querySelector(selector);
  const [paper, image] = [part(".paper"), part("img")];
  const life = new AbortController();
  const listen = (target, type, action) =>
    target.addEventListener(type, action, { signal: life.signal, capture: true });

  let scene = null; // the one on show
  let controls = []; // each control's model, the name of its value, and that value in the scene
  let awaited = null; // the stamp of the last gesture sent, until it is answered
  let press = null; // the gesture in progress
  let sliding = false; // whether a slider is held that reports only when it is let go

  function judge() {
    const current =
      scene?.serial === model.get("scene").serial &&
      !(model.get("solving") || awaited || press?.unsent || sliding) &&
      controls.every(([control, name, value]) => control.get(name) === value);
    el.dataset.state = current ? scene.state : "stale";
    part(".verdict").textContent = current ? scene.verdict : "Not solved yet for these settings…";
  }

  async function show() {
    const next = model.get("scene");
    judge();
    const url = URL.createObjectURL(new Blob([next.png], { type: "image/png" }));
    const found = await Promise.all(
      next.controls.map(async ([id, ...rest]) => [await model.widget_manager.get_model(id), ...rest]),
    );
    await Object.assign(new Image(), { src: url }).decode();
    if (next.serial !== model.get("scene").serial) return URL.revokeObjectURL(url);
    URL.revokeObjectURL(image.src);
    image.src = url;
    watch(found);
    scene = next;
    part(".readings").classList.toggle("pairs", scene.primal.length > 2);
    part(".primal").textContent = scene.primal.join("\n");
    part(".dual").textContent = scene.dual.join("\n");
    part(".marks").replaceChildren(...scene.marks.map(mark));
    judge();
  }

  function watch(found) {
    for (const [control] of controls) control.off("change", judge);
    controls = found;
    for (const [control] of controls) control.on("change", judge);
  }

  function mark([name, x, y, title]) {
    const node = Object.assign(document.createElement("div"), { className: "mark", title });
    node.dataset.name = name;
    const held = press?.at && press.name === name;
    node.classList.toggle("held", Boolean(held));
    place(node, held ? press.at : [x, y]);
    return node;
  }

  function place(node, at) {
    const { box, x, y } = scene.frame;
    const [across, up] = [x, y].map(
      ([low, high], k) => box[k] + (box[k + 2] * (at[k] - low)) / (high - low),
    );
    Object.assign(node.style, { left: `${100 * across}%`, top: `${100 * (1 - up)}%` });
  }

  // The pointer's place in the data, to a digit finer than a pixel, and whether the axes hold it.
  function locate(event, { box, x, y }) {
    const page = image.getBoundingClientRect();
    const shares = [
      (event.clientX - page.left) / page.width,
      (page.bottom - event.clientY) / page.height,
    ].map((share, k) => (Math.min(Math.max(share, 0), 1) - box[k]) / box[k + 2]);
    const at = [x, y].map(([low, high], k) => {
      const scale = 10 ** (3 - Math.floor(Math.log10(high - low)));
      return Math.round((low + shares[k] * (high - low)) * scale) / scale;
    });
    return { at, inside: shares.every((share) => share >= 0 && share <= 1) };
  }

  function send(gesture, details) {
    awaited = String(Math.random());
    model.send({ gesture, stamp: awaited, ...details });
    judge();
  }

  // One move at a time, so that a slow solve builds up no queue.
  function sendMove() {
    if (!press?.unsent || awaited || !scene.live) return;
    press.unsent = false;
    send("drag", { name: press.name, at: press.at });
  }

  listen(paper, "pointerdown", (event) => {
    if (!scene?.marks.length) return;
    const name = event.target.dataset.name && Number(event.target.dataset.name);
    if (event.button === 2 || event.shiftKey) {
      if (name !== undefined) send("remove", { name });
    } else if (event.button === 0) {
      press = { name, start: event, frame: scene.frame };
      paper.setPointerCapture(event.pointerId);
    }
  });

  listen(paper, "pointermove", (event) => {
    if (!press) return;
    const { start, name } = press;
    press.moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > SLIP;
    const node = part(`.mark[data-name="${name}"]`);
    if (!press.moved || !node) return;
    Object.assign(press, { at: locate(event, press.frame).at, unsent: true });
    node.classList.add("held");
    place(node, press.at);
    sendMove();
    judge();
  });

  function release(event) {
    if (!press) return;
    const { name, moved, at, frame } = press;
    const clicked = !moved && event.type === "pointerup";
    const pointer = locate(event, frame);
    press = null;
    if (at) send("drop", { name, at });
    else if (clicked && name !== undefined) send("relabel", { name });
    else if (clicked && pointer.inside) send("add", { at: pointer.at });
  }
  listen(paper, "pointerup", release);
  listen(paper, "pointercancel", release);

  // JupyterLab would open its menu on a right-click, and select cells on a shift-click.
  for (const type of ["contextmenu", "mousedown"]) {
    listen(window, type, (event) => {
      if (!scene?.marks.length || !paper.contains(event.target)) return;
      event.preventDefault();
      event.stopPropagation();
    });
  }

  listen(window, "pointerdown", ({ target }) => {
    const slider = target.closest?.(".slider-container");
    sliding = !scene?.live && Boolean(slider?.closest(".svmforms-explorer")?.contains(el));
    judge();
  });
  for (const type of ["mouseup", "touchend", "pointercancel"]) {
    // The slider hears of the release after this does, and only then takes its new value.
    listen(window, type, () => setTimeout(() => ((sliding = false), judge())));
  }

  model.on("change:scene", show);
  model.on("change:solving", judge);
  model.on("change:answered", () => {
    if (model.get("answered") === awaited) awaited = null;
    sendMove();
    judge();
  });
  show();
  return () => {
    life.abort();
    watch([]);
    URL.revokeObjectURL(image.src);
  };
}

export default { render };
