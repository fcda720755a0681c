const ballot = document.querySelector("#ballot");
if (ballot) {
  // The history entry names this document, so that Back returns to it and not to the next one.
  history.replaceState(null, "", ballot.getAttribute("action"));
  // The server also refuses an incomplete vote, but its response would be a POST in the history.
  ballot.addEventListener("submit", (event) => {
    const form = new FormData(ballot);
    if ([...ballot.querySelectorAll("[type=checkbox]")].every(({ name }) => form.has(name))) return;
    event.preventDefault();
    const message = ballot.querySelector(".error");
    message.hidden = false;
    message.scrollIntoView({ block: "nearest" });
  });
}
