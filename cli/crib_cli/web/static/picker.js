"use strict";
// The deck on the page of a position. A card that is picked goes into the field last chosen.
(function () {
  const fields = [...document.querySelectorAll("[data-takes-cards]")];
  const cards = [...document.querySelectorAll(".deck button")];
  const SUITS = { C: "♣", D: "♦", H: "♥", S: "♠" };
  let filling = fields[0];

  const wordsIn = (field) => field.value.split(/[\s,]+/).filter(Boolean);
  const asDrawn = (word) => word.toUpperCase().replace("T", "10").replace(/[CDHS]/, (s) => SUITS[s]);
  const holds = (field, card) => wordsIn(field).map(asDrawn).includes(card.value);

  function mark() {
    for (const field of fields) {
      field.parentElement.classList.toggle("filling", field === filling);
    }
    for (const card of cards) {
      const field = [filling, ...fields].find((each) => holds(each, card));
      card.setAttribute("aria-pressed", Boolean(field));
      card.dataset.field = field ? field.name : "";
    }
    const label = filling.parentElement.textContent.trim();
    document.getElementById("filling").textContent = `The cards that you pick go into: ${label}`;
  }

  function pick(card) {
    const others = wordsIn(filling).filter((word) => asDrawn(word) !== card.value);
    filling.value = (holds(filling, card) ? others : [...others, card.value]).join(" ");
    mark();
  }

  for (const field of fields) {
    field.onfocus = field.oninput = () => {
      filling = field;
      mark();
    };
  }
  for (const card of cards) {
    card.onclick = () => pick(card);
  }
  if (filling) {
    mark();
  }
})();
