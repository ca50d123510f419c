// Draws the clips that replay.py wrote into the page. Text from them is only ever set as text.
(() => {
  const part = (name) => document.getElementById(`replay-${name}`);
  const { scenes, clips } = JSON.parse(part("data").textContent);
  const [view, choice, slider, button] = ["view", "clip", "frame", "play"].map(part);
  if (!document.createElement("canvas").getContext("webgl")) {
    view.textContent = "The replay needs a browser with WebGL.";
    return;
  }

  function placed([x, y, z], [px, py, pz, w, a, b, c]) {
    const [u, v, t] = [2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)];
    return [px + x + w * u + b * t - c * v, py + y + w * v + c * u - a * t, pz + z + w * t + a * v - b * u];
  }

  // One mesh of every part of the bodies given, each as [body, pose].
  function mesh(scene, bodies, style) {
    const made = { x: [], y: [], z: [], i: [], j: [], k: [], facecolor: [] };
    for (const [body, pose] of bodies) {
      for (const shape of scene.parts.filter((each) => each.body === body)) {
        const first = made.x.length;
        for (const point of shape.points) {
          placed(point, pose).forEach((value, axis) => made["xyz"[axis]].push(value));
        }
        for (const face of shape.faces) {
          face.forEach((corner, at) => made["ijk"[at]].push(first + corner));
          made.facecolor.push(style.color || shape.colour);
        }
      }
    }
    return {
      type: "mesh3d", flatshading: true, hoverinfo: "skip", ...made, ...style,
      lighting: { ambient: 0.7, diffuse: 0.45, specular: 0, facenormalsepsilon: 0 },
    };
  }

  function layout(scene) {
    const sides = scene.high.map((high, axis) => high - scene.low[axis]);
    const named = (value) => Object.fromEntries([..."xyz"].map((axis, at) => [axis, value(at)]));
    const axis = (at) => ({ visible: false, range: [scene.low[at], scene.high[at]] });
    return {
      margin: { l: 0, r: 0, t: 0, b: 0 }, paper_bgcolor: "#eef2f7", uirevision: "kept",
      scene: {
        xaxis: axis(0), yaxis: axis(1), zaxis: axis(2), aspectmode: "manual",
        aspectratio: named((at) => (2 * sides[at]) / Math.max(...sides)),
        camera: { eye: named((at) => scene.eye[at] * (view.clientWidth < 500 ? 2.6 : 1.9)) },
      },
    };
  }

  function draw() {
    const take = clips[choice.value], scene = scenes[take.scene], frame = take.frames[slider.value];
    scene.still ??= mesh(scene, [[0, [0, 0, 0, 1, 0, 0, 0]]], {});
    const real = take.bodies.map((body, at) => [body, frame.poses[at]]);
    const ghosts = part("ghosts").checked ? frame.ghosts : [];
    const meshes = [scene.still, mesh(scene, real, {}), mesh(scene, ghosts, { color: "#1f6feb", opacity: 0.2 })];
    part("caption").textContent = frame.caption;
    return Plotly.react(view, meshes, layout(scene), { displayModeBar: false, responsive: true, scrollZoom: false });
  }

  let began = null;
  function stop() {
    began = null;
    button.textContent = "Play";
  }
  async function advance() {
    if (began === null) return;
    const share = (performance.now() - began) / 1000 / clips[choice.value].seconds;
    slider.value = Math.round(share * slider.max);
    await draw();
    if (share < 1) requestAnimationFrame(advance);
    else stop();
  }
  function choose() {
    stop();
    slider.max = clips[choice.value].frames.length - 1;
    slider.value = 0;
    draw();
  }

  clips.forEach((take, at) => choice.add(new Option(take.title, at, false, at === clips.length - 1)));
  choice.onchange = choose;
  part("ghosts").onchange = draw;
  slider.oninput = () => (stop(), draw());
  button.onclick = () => {
    if (began !== null) return stop();
    began = performance.now() - 1000 * clips[choice.value].seconds * ((slider.value / slider.max) % 1);
    button.textContent = "Pause";
    advance();
  };
  choose();
})();
