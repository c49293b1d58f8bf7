"use strict";
// Steps through a replay's frames, which the page holds as gzipped JSON.
(async function () {
  const byId = (id) => document.getElementById(id);
  const bytes = Uint8Array.from(atob(byId("frames").textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const frames = await new Response(stream).json();
  const slider = byId("step");
  let timer = null;

  function show(at) {
    slider.value = at;
    const frame = frames[slider.valueAsNumber];
    const allCards = byId("all").checked;
    byId("table").innerHTML = allCards ? frame.open : frame.table;
    byId("words").innerText = frame.words;
    byId("choice").innerHTML = allCards || frame.own ? frame.choice : "";
    byId("place").textContent = `Move ${frame.moves} of ${frames[frames.length - 1].moves}`;
  }

  function setPlaying(playing) {
    clearTimeout(timer);
    timer = playing ? setTimeout(advance, frames[slider.valueAsNumber].pause) : null;
    byId("play").textContent = playing ? "Pause" : "Play";
  }

  function advance() {
    show(slider.valueAsNumber + 1);
    setPlaying(slider.valueAsNumber < frames.length - 1);
  }

  function go(at) {
    setPlaying(false);
    show(at);
  }

  slider.oninput = () => go(slider.valueAsNumber);
  byId("back").onclick = () => go(slider.valueAsNumber - 1);
  byId("next").onclick = () => go(slider.valueAsNumber + 1);
  byId("play").onclick = () => setPlaying(timer === null);
  byId("all").onchange = () => show(slider.valueAsNumber);
  for (const menu of document.querySelectorAll("select")) {
    menu.onchange = () => menu.value && go(Number(menu.value));
  }
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.target.matches("select, [type=range]")) {
      go(slider.valueAsNumber + step);
    }
  };
  // "#move=12" opens at the position in which move 12 was chosen.
  const move = Number(new URLSearchParams(location.hash.slice(1)).get("move"));
  show(Math.max(frames.map((frame) => frame.moves).lastIndexOf(move - 1), 0));
})();
