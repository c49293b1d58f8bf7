"use strict";
// Plays a game in place. The server answers a move with the next page, which holds the scenes that
// lead up to it. They are shown in turn, and until they end the page takes no move.
(function () {
  const BUSY = "Thinking… The first use of a player compiles it, which can take a minute.";
  const MS_OF_A_DOUBLE_CLICK = 400;
  const MS_BEFORE_SAYING_BUSY = 1000;
  const MOVES = "button[name=move], .throw, .prompt button, a[data-in-place]";
  const find = (selector) => document.querySelector(selector);
  const status = find("#status");
  let isHeld = false; // True just after a click, so that a double click makes only one move.
  let hold = null;
  let skip = null; // During the animation of a move, the function that skips it.
  let usesKeys = false;

  const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const isBusy = () => document.body.hasAttribute("aria-busy");

  function holdInput() {
    isHeld = true;
    hold = wait(MS_OF_A_DOUBLE_CLICK).then(() => (isHeld = false));
  }

  function announce() {
    find("#spoken").textContent = find(".caption li:last-child")?.innerText ?? "";
  }

  async function showScenes(scenes) {
    const skipped = new Promise((resolve) => (skip = resolve));
    for (const scene of scenes) {
      find(".prompt").classList.add("passing");
      find("#stage").className = "moving";
      find("#stage").replaceChildren(scene.content);
      announce();
      if (await Promise.race([skipped, wait(scene.dataset.ms)])) {
        break;
      }
    }
    skip = null;
  }

  // Animates the events in a new page, and then swaps in that page's <main>.
  async function present(main) {
    const address = main.querySelector("[data-address]")?.dataset.address;
    history.replaceState(null, "", address ?? "/");
    const scenes = [...main.querySelectorAll("template")];
    scenes.forEach((scene) => scene.remove());
    if (find("#stage").getBoundingClientRect().top < 0) {
      scrollTo(0, 0);
    }
    await showScenes(scenes);
    main.querySelector("#how").open = find("#how").open;
    find("main").replaceWith(main);
    announce();
    allowThrow();
  }

  async function fetchMain(url, options) {
    const timer = setTimeout(() => (status.textContent = BUSY), MS_BEFORE_SAYING_BUSY);
    let page = null;
    try {
      const text = await (await fetch(url, options)).text();
      page = new DOMParser().parseFromString(text, "text/html");
      status.textContent = page.querySelector("main") ? "" : page.body.textContent;
    } catch (error) {
      status.textContent = "The server does not answer. The game is saved: start crib web again.";
    }
    clearTimeout(timer);
    return page?.querySelector("main");
  }

  async function takeTurn(coming) {
    document.body.setAttribute("aria-busy", "true");
    holdInput();
    const main = await coming;
    if (main) {
      await present(main);
    }
    await hold;
    document.body.removeAttribute("aria-busy");
    if (usesKeys) {
      find(".crib-table [name=move]:enabled, [data-focus]")?.focus({ preventScroll: true });
    }
  }

  function skipScenes() {
    if (skip && !isHeld) {
      skip(true);
      holdInput();
    }
  }

  function allowThrow() {
    const button = find(".throw");
    if (button) {
      button.disabled = document.querySelectorAll(".own :checked").length !== +button.dataset.cards;
    }
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches("[data-in-place]")) {
      status.textContent = form.matches(".paging") ? "" : BUSY;
      holdInput();
      return;
    }
    event.preventDefault();
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const action = event.submitter?.getAttribute("formaction") ?? form.action;
    takeTurn(fetchMain(action, { method: "POST", body }));
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-in-place]");
    const isRepeat = event.detail > 1 && event.target.closest(MOVES);
    if (isRepeat || ((isBusy() || isHeld) && event.target.closest("#stage, button, .prompt"))) {
      event.preventDefault();
    } else if (link) {
      event.preventDefault();
      takeTurn(fetchMain(link.href));
    }
    if (event.detail < 2 && !event.target.closest("summary")) {
      skipScenes();
    }
  });

  document.addEventListener("keydown", (event) => {
    usesKeys = true;
    const isPress = ["Enter", " "].includes(event.key);
    if ((isPress && event.repeat) || (skip && (isPress || event.key === "Escape"))) {
      event.preventDefault();
      skipScenes();
    } else if (event.key === "Enter" && event.target.matches("[type=checkbox]")) {
      // Enter toggles a checkbox. On a card, once enough are picked, it discards them instead.
      if (!(event.target.matches(".own input") && find(".throw:enabled"))) {
        event.preventDefault();
        event.target.click();
      }
    }
  });

  document.addEventListener("change", (event) => {
    allowThrow();
    if (event.target.id === "tutor") {
      const seconds = event.target.checked ? 365 * 24 * 3600 : 0;
      document.cookie = `crib-tutor=on; path=/; max-age=${seconds}; samesite=lax`;
    }
  });

  document.addEventListener("pointerdown", () => (usesKeys = false));
  window.addEventListener("pageshow", () => (status.textContent = ""));
  if (find("#stage")) {
    takeTurn(find("main").cloneNode(true));
  }
})();
