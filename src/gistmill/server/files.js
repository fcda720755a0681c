
/** The files to summarize, which are chosen in a dialog or dropped anywhere on the page. */
class FileSelection {
  files = [];
  #input = document.querySelector("#file-input");
  #list = document.querySelector("#file-list");
  #button = document.querySelector("#add-files");
  #onChange;
  #onError;

  constructor({ onChange, onError }) {
    this.#onChange = onChange;
    this.#onError = onError;
    this.#button.addEventListener("click", () => this.#input.click());
    this.#input.addEventListener("change", () => {
      this.#addFiles([...this.#input.files]);
      this.#input.value = "";
    });
    for (const type of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(type, (event) => this.#handleDrag(event));
    }
  }

  #handleDrag(event) {
    const { type, dataTransfer } = event;
    if (!dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("is-dragging", type === "dragover");
    if (type !== "drop") return;
    const directory = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory);
    if (directory) this.#onError(`${directory.name} is a directory. Drop the files that are in it.`);
    else this.#addFiles([...dataTransfer.files]);
  }

  #addFiles(added) {
    const { maxCount, maxBytes } = this.#input.dataset;
    const files = [...this.files, ...added];
    const byteCount = files.reduce((sum, file) => sum + file.size, 0);
    if (files.length > maxCount) this.#onError(`That makes ${files.length} files, and the limit is ${maxCount}.`);
    else if (byteCount > maxBytes) this.#onError(`That makes ${formatBytes(byteCount)}, and the limit is ${formatBytes(maxBytes)}.`);
    else this.#setFiles(files);
  }

  #setFiles(files) {
    this.files = files;
    this.#list.hidden = !files.length;
    this.#list.replaceChildren(...files.map((file, index) => this.#createRow(file, index)));
    this.#onChange();
  }

  #createRow(file, index) {
    const row = document.querySelector("#file-row").content.firstElementChild.cloneNode(true);
    const [name, size, button] = row.children;
    name.textContent = file.name;
    size.textContent = formatBytes(file.size);
    button.ariaLabel = `Remove ${file.name}`;
    button.addEventListener("click", () => {
      this.#setFiles(this.files.toSpliced(index, 1));
      this.#button.focus();
    });
    return row;
  }
}

function formatBytes(count) {
  return count < 1e6 ? `${Math.ceil(count / 1e3)} kB` : `${Math.ceil(count / 1e5) / 10} MB`;
}
