"use strict";
// Steps through a replay's frames, which the page holds as gzipped JSON.
(async function () {
  const byId = (id) => document.getElementById(id);
  const bytes = Uint8Array.from(atob(byId("frames").textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { frames, lines } = await new Response(stream).json();
  const slider = byId("step");
  const seats = byId("seat");
  let timer = null;

  function show(at) {
    slider.value = at;
    const frame = frames[slider.valueAsNumber];
    // There is a table for each seat, and then one with all cards face up.
    const seat = seats.selectedIndex;
    const seesChoice = seat === frame.mover || seat === seats.length - 1;
    byId("table").innerHTML = frame.tables[seat].map((number) => lines[number]).join("\n");
    byId("spoken").textContent = document.querySelector(".caption").innerText;
    byId("choice").innerHTML = (seesChoice && frame.choice) || "";
    for (const menu of [byId("deal"), byId("mistake")]) {
      menu.value = menu.value === slider.value ? menu.value : "";
    }
    byId("place").textContent = `Move ${frame.move} of ${frames[frames.length - 1].move}`;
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

  // Shows a choice from the seat that made it.
  function goToChoice(at) {
    seats.selectedIndex = frames[at].mover;
    go(at);
  }

  slider.oninput = () => go(slider.valueAsNumber);
  byId("back").onclick = () => go(slider.valueAsNumber - 1);
  byId("next").onclick = () => go(slider.valueAsNumber + 1);
  byId("play").onclick = () => setPlaying(timer === null);
  seats.onchange = () => show(slider.valueAsNumber);
  for (const [menu, jump] of [[byId("deal"), go], [byId("mistake"), goToChoice]]) {
    menu.onchange = () => menu.value && jump(Number(menu.value));
  }
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.target.matches("select, [type=range]")) {
      go(slider.valueAsNumber + step);
    }
  };
  // "#move=12" opens at the position in which move 12 was chosen.
  const move = Number(new URLSearchParams(location.hash.slice(1)).get("move"));
  const chosenAt = frames.findIndex((frame) => frame.choice && frame.move === move);
  if (chosenAt < 0) {
    show(0);
  } else {
    goToChoice(chosenAt);
  }
})();
