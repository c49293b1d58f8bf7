"use strict";
// Every page works as plain forms and links. This only swaps a game's page in place, keeps the
// keyboard's focus on the next move, says when the server is busy, and lets cards be picked.
(function () {
  const status = document.getElementById("status");
  const BUSY = "Thinking… The first use of a player compiles it, which can take a minute.";
  let busy = false;
  let field = document.querySelector("[data-takes-cards]");

  function focusNextMove() {
    const next = document.querySelector(".crib-table [name=move]:enabled, [data-focus]");
    if (next) {
      next.focus({ preventScroll: next.matches("[data-no-scroll]") });
    }
  }

  async function swap(url, options) {
    if (busy) {
      return;
    }
    busy = true;
    document.body.setAttribute("aria-busy", "true");
    const timer = setTimeout(() => (status.textContent = BUSY), 200);
    let message = "";
    try {
      const response = await fetch(url, options);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const main = page.querySelector("main");
      if (main) {
        document.querySelector("main").replaceWith(main);
        history.replaceState(null, "", response.url);
        focusNextMove();
      } else {
        message = page.body.textContent;
      }
    } catch (error) {
      message = "The server does not answer. The game is saved: start crib web again.";
    }
    clearTimeout(timer);
    status.textContent = message;
    document.body.removeAttribute("aria-busy");
    busy = false;
  }

  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-in-place]")) {
      status.textContent = BUSY;
      return;
    }
    event.preventDefault();
    const body = new URLSearchParams(new FormData(event.target, event.submitter));
    const action = event.submitter && event.submitter.getAttribute("formaction");
    swap(action || event.target.action, { method: "POST", body });
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-in-place]");
    const card = event.target.closest(".deck button");
    if (link) {
      event.preventDefault();
      const url = new URL(link.href);
      url.searchParams.set("tutor", document.querySelector("[name=tutor]").checked ? "on" : "");
      swap(url);
    } else if (card) {
      const cards = field.value.split(/\s+/).filter(Boolean);
      const others = cards.filter((name) => name !== card.value);
      field.value = (others.length < cards.length ? others : [...cards, card.value]).join(" ");
    }
  });

  document.addEventListener("focusin", (event) => {
    field = event.target.matches("[data-takes-cards]") ? event.target : field;
  });
  window.addEventListener("pageshow", () => (status.textContent = ""));
  focusNextMove();
})();
