
// The server escapes the HTML that it returns. A new submission aborts the previous request.
const form = document.querySelector("form");
const fields = form.elements;
const notice = document.querySelector("#status");
const result = document.querySelector("#result");
const downloadButtons = document.querySelector("#downloads");
const exampleButton = document.querySelector("#use-example");
const fileSelection = new FileSelection({ onChange: updateInputFields, onError: showError });
let controller, downloads;

function showStatus(message) {
  notice.className = "muted";
  notice.textContent = message;
}

function showError(message) {
  notice.className = "error";
  notice.textContent = message;
  notice.scrollIntoView({ block: "nearest" });
}

function setFieldEnabled(field, isEnabled) {
  field.disabled = (field.closest("label") ?? field).hidden = !isEnabled;
}

function updateInputFields() {
  const hasFiles = fileSelection.files.length > 0;
  setFieldEnabled(fields.text, !hasFiles);
  setFieldEnabled(fields.combine, hasFiles);
  exampleButton.hidden = hasFiles || fields.text.value !== "";
  if (notice.matches(".error")) showStatus("");
}

function updateAmountField() {
  const { dataset } = fields.size.selectedOptions[0];
  setFieldEnabled(fields.amount, fields.size.value !== "");
  Object.assign(fields.amount, { value: dataset.default ?? "", max: dataset.max ?? "" });
}

/** Return the request fields that the form sets, apart from the text and the files. */
function readOptions() {
  const values = {};
  for (const field of form.querySelectorAll("input[name]:enabled, select")) {
    const value = field.value.trim();
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (value) values[field.name] = field.type === "number" ? Number(value) : value;
  }
  const { size, amount, token, ...options } = values;
  if (size) options[size] = size === "ratio" ? amount / 100 : amount;
  return options;
}

function buildRequest() {
  const [options, headers, token] = [readOptions(), {}, fields.token?.value.trim()];
  if (token !== undefined) {
    // fetch rejects most other characters in a header, with the same error as a network failure.
    if (!/^[!-~]+$/.test(token)) throw new Error("The token is wrong: a token has only ASCII letters, digits and symbols.");
    headers.Authorization = `Bearer ${token}`;
  }
  if (!fileSelection.files.length) {
    headers["Content-Type"] = "application/json";
    return ["explanation", { headers, body: JSON.stringify({ text: fields.text.value, ...options }) }];
  }
  const body = new FormData();
  for (const [name, value] of Object.entries(options)) body.append(name, value);
  for (const file of fileSelection.files) body.append("files", file);
  return ["explanation/files", { headers, body }];
}

async function fetchResult(signal) {
  const [url, request] = buildRequest();
  const response = await fetch(url, { method: "POST", signal, ...request }).catch(() => {
    const hint = fileSelection.files.length ? ", or a file has changed since it was added" : "";
    throw new Error(`The server can't be reached${hint}.`);
  });
  const content = await response.json().catch(() => null);
  if (response.ok && content) return content;
  throw new Error(content?.detail ?? `The server responded with the status ${response.status}.`);
}

function showResult(content) {
  downloads = content?.downloads;
  downloadButtons.hidden = !content;
  result.innerHTML = content?.html ?? "";
  result.ariaBusy = false;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  controller?.abort();
  controller = new AbortController();
  const { signal } = controller;
  const startTime = performance.now();
  result.ariaBusy = true;
  showStatus(fields.verify.checked ? "Summarizing and verifying. The first time, this loads the entailment model…" : "Summarizing…");
  const [content, error] = await fetchResult(signal).then((content) => [content], (error) => [null, error]);
  if (signal.aborted) return;
  showResult(content);
  if (error) return showError(error.message);
  const seconds = ((performance.now() - startTime) / 1000).toFixed(1);
  const count = result.children.length;
  showStatus(`Summarized ${count > 1 ? `${count} documents ` : ""}in ${seconds} s.`);
  result.querySelector("section > div").scrollIntoView({ block: "nearest" });
});

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
// The browser can't show the error of a field in a closed <details>.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
fields.text.addEventListener("input", updateInputFields);
fields.size.addEventListener("change", updateAmountField);
// Back and reload restore the form's values without change events.
addEventListener("pageshow", ({ persisted }) => {
  updateInputFields();
  if (!persisted) updateAmountField();
});

exampleButton.addEventListener("click", () => {
  fields.text.value = document.querySelector("#example").content.textContent;
  updateInputFields();
  form.requestSubmit();
});

downloadButtons.addEventListener("click", ({ target: { value: extension } }) => {
  if (!extension) return;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([downloads[extension]]));
  link.download = `summary.${extension}`;
  link.click();
  URL.revokeObjectURL(link.href);
});
