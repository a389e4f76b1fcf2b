"use strict";
// Without this script every node's panel is shown, so a mail reader that blocks it loses nothing.
for (const explorer of document.querySelectorAll(".explorer")) {
  const nodes = [...explorer.querySelectorAll(".node")];
  const nodeOf = (number) => nodes.find((node) => node.dataset.node === number);
  let chosen = null;

  function choose(number) {
    chosen = number;
    const near = new Set([number]);
    for (const arc of explorer.querySelectorAll(".arc")) {
      const ends = arc.dataset.ends.split(" ");
      if (arc.classList.toggle("near", ends.includes(number))) ends.forEach((end) => near.add(end));
    }
    for (const node of nodes) {
      node.classList.toggle("near", near.has(node.dataset.node));
      node.setAttribute("aria-pressed", node.dataset.node === number);
    }
    for (const panel of explorer.querySelectorAll(".panel")) panel.hidden = panel.dataset.panel !== number;
    explorer.classList.toggle("chosen", number !== null);
    explorer.querySelector(".side").scrollTop = 0;
    if (number !== null) reveal(number);
  }

  function reveal(number) {
    nodeOf(number).focus({ preventScroll: true });
    nodeOf(number).scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function close() {
    if (chosen !== null) reveal(chosen);
    choose(null);
  }

  explorer.addEventListener("click", (event) => {
    const number = event.target.closest("[data-node]")?.dataset.node;
    if (number !== undefined) choose(number === chosen ? null : number);
    else if (event.target.closest(".close")) close();
    else if (event.target.closest(".graph")) choose(null);
  });

  explorer.addEventListener("keydown", (event) => {
    const place = nodes.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (event.key === "Escape") close();
    else if (place < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    else if (event.key === "Enter" || event.key === " ") choose(event.target.dataset.node);
    else if (step) choose(nodes.at((place + step) % nodes.length).dataset.node);
    else return;
    event.preventDefault();
  });

  explorer.classList.add("live");
  choose(null);
}
