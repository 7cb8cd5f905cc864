// Labels the examples of each section.sheet, and saves them as the CSV that `artn adapt` reads.
// Users' text is only ever read from attributes and written to textContent.
"use strict";

function cell(text) {
  const isFormula = /^\s*[=+\-@]/.test(text) && !/^[-+]?\d+([.,]\d+)?$/.test(text);
  return `"${((isFormula ? "'" : "") + text).replaceAll('"', '""')}"`;
}

function setUp(sheet) {
  const examples = [...sheet.querySelectorAll("[data-fingerprint]")];
  const choices = [...sheet.querySelectorAll("button[data-label]")];
  const [tools, other, status] = [".tools", ".other", ".status"].map((x) => sheet.querySelector(x));
  const labelOf = (example) => example.querySelector(".answer").textContent;
  const keyOf = (example) => `artn ${example.dataset.fingerprint} ${example.dataset.input}`;
  let current = 0;
  let remembers = true;

  function withStorage(action) {
    try {
      return action(localStorage);
    } catch {
      remembers = false;
      return null;
    }
  }

  function select(place, scrolls = true) {
    examples[current].classList.remove("current");
    current = Math.max(0, Math.min(place, examples.length - 1));
    examples[current].classList.add("current");
    examples[current].style.scrollMarginTop = `${tools.offsetHeight}px`;
    if (scrolls) examples[current].scrollIntoView({ block: "nearest" });
    const warning = remembers ? "" : " This browser will forget them on a reload, so save them.";
    status.textContent = `${examples.filter(labelOf).length} of ${examples.length} labelled.${warning}`;
  }

  function give(label) {
    const example = examples[current];
    example.querySelector(".answer").textContent = label;
    withStorage((x) => (label ? x.setItem(keyOf(example), label) : x.removeItem(keyOf(example))));
    select(label ? current + 1 : current);
  }

  function save() {
    const rows = examples.map((x) => [x.dataset.input, labelOf(x), x.dataset.fingerprint]);
    const lines = ["input,label,fingerprint", ...rows.map((row) => row.map(cell).join(","))];
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
    link.download = sheet.dataset.file;
    link.click();
  }

  examples.forEach((example, place) => {
    example.querySelector(".answer").textContent = withStorage((x) => x.getItem(keyOf(example)));
    example.addEventListener("click", () => select(place, false));
  });
  choices.forEach((button) => button.addEventListener("click", () => give(button.dataset.label)));
  sheet.querySelector(".save").addEventListener("click", save);
  sheet.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const choice = choices.find((button) => button.dataset.key === event.key);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.target === other) {
      if (event.key !== "Enter" || !other.value.trim()) return;
      give(other.value.trim());
      other.value = "";
    } else if (choice) {
      if (!event.repeat) give(choice.dataset.label);
    } else if (step) {
      select(current + step);
    } else {
      // With no class to choose from, a number is being typed.
      if (!choices.some((x) => x.dataset.key === "1") && /^[-\d.,]$/.test(event.key)) other.focus();
      return;
    }
    event.preventDefault();
  });
  tools.hidden = false;
  select(examples.findIndex((example) => !labelOf(example)), false);
}

document.querySelectorAll("section.sheet").forEach(setUp);
