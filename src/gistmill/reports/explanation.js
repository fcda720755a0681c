// Pointing at a summary word highlights its source. Selecting a sentence highlights its evidence.
const COPY_FEEDBACK_MILLISECONDS = 2000;

function removeClass(section, name) {
  for (const node of section.querySelectorAll(`.${name}`)) node.classList.remove(name);
}

/** Scroll the document pane, and not the page, so that `first` to `last` are visible if they fit. */
function revealInPane(first, last = first) {
  const pane = first.closest(".source");
  const [top, bottom] = [first.offsetTop, last.offsetTop + last.offsetHeight];
  if (top >= pane.scrollTop && bottom <= pane.scrollTop + pane.clientHeight) return;
  pane.scrollTop = Math.min(top, (top + bottom - pane.clientHeight) / 2);
}

function highlightWord(word) {
  const section = word.closest("section");
  const { origin, source, note, shares } = word.dataset;
  removeClass(section, "highlighted");
  word.classList.add("highlighted");
  for (const mark of section.querySelectorAll(`mark[data-start="${source}"]`)) {
    mark.style.setProperty("--hue", getComputedStyle(word).getPropertyValue("--hue"));
    mark.classList.add("highlighted");
    revealInPane(mark);
  }
  const rows = section.querySelectorAll(".shares li");
  const label = section.querySelector(`.shares .${origin} .label`).textContent;
  section.querySelector(".origin-note").textContent = note || `“${word.textContent}” was ${label}.`;
  shares.split(" ").forEach((share, index) => {
    rows[index].querySelector(".bar").style.width = `${share}%`;
    rows[index].querySelector(".share").textContent = `${share}%`;
  });
}

function clearEvidence(section) {
  removeClass(section, "selected");
  removeClass(section, "highlighted");
  section.querySelector(".location").textContent = "";
}

/** Select the sentence of `target`, which is a word or a sentence, and show its evidence. */
function showEvidence(target) {
  const [section, sentence] = [target.closest("section"), target.closest(".sentence")];
  const numbers = sentence.querySelector("sup")?.dataset.citations.split(",") ?? [];
  const citations = section.querySelectorAll(".citations li");
  const segments = numbers.flatMap((n) => [...section.querySelectorAll(`[data-citation="${n}"]`)]);
  clearEvidence(section);
  for (const node of [sentence, ...segments]) node.classList.add("selected");
  section.querySelector(".location").textContent = numbers.map((n) => citations[n - 1].textContent).join("; ");
  if (segments.length) revealInPane(segments[0], segments.at(-1));
  if (target !== sentence) highlightWord(target);
  target.scrollIntoView({ block: "nearest" });
}

async function copySummary(button) {
  const summary = button.closest("section").querySelector(".summary");
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(summary.textContent);
  } catch {
    // A page that is served over plain HTTP from another machine has no Clipboard API.
    getSelection().selectAllChildren(summary);
    isCopied = document.execCommand("copy");
  }
  button.textContent = isCopied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), COPY_FEEDBACK_MILLISECONDS);
}

document.addEventListener("pointerover", ({ target }) => target.matches(".word") && highlightWord(target));
// A pointer's focus is left to the click, since scrolling during a press would move its target.
document.addEventListener("focusin", ({ target }) => target.matches(".word:focus-visible") && showEvidence(target));

document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy-button")) copySummary(target);
  else if (target.matches(".close")) clearEvidence(target.closest("section"));
  else if (target.closest(".sentence")) showEvidence(target.closest(".word, .sentence"));
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!target.matches(".word")) return;
  const summary = target.closest(".summary");
  const offset = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (offset) {
    const words = [...summary.querySelectorAll(".word")];
    words[words.indexOf(target) + offset]?.focus({ focusVisible: true });
  } else if (key === "a" && (event.ctrlKey || event.metaKey)) getSelection().selectAllChildren(summary);
  else if (key === "Escape") clearEvidence(target.closest("section"));
  else return;
  event.preventDefault();
});

// A selection inside a summary is copied as plain text, without the styles of its highlights.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const range = selection.isCollapsed ? null : selection.getRangeAt(0);
  const node = range?.commonAncestorContainer;
  if (!(node?.closest ? node : node?.parentElement)?.closest(".summary")) return;
  event.clipboardData.setData("text/plain", range.toString());
  event.preventDefault();
});
