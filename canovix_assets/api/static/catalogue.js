// Conveniences only: every page works without this file.

for (const button of document.querySelectorAll("[data-copies]")) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    // There is no clipboard over plain HTTP to another machine, so the text is left selected.
    await navigator.clipboard?.writeText(text.textContent);
    button.textContent = navigator.clipboard ? button.dataset.copied : button.dataset.selected;
    setTimeout(() => (button.textContent = label), 1500);
  });
}

// The arrow keys change a closed menu at each step, so only a pointer's choice sends its form.
for (const menu of document.querySelectorAll("[data-sends]")) {
  let byPointer = false;
  menu.addEventListener("pointerdown", () => (byPointer = true));
  menu.addEventListener("keydown", () => (byPointer = false));
  menu.addEventListener("change", () => byPointer && menu.form.requestSubmit());
}

// Back can restore a page with the menu as it was left, naming one month over another's figures.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.querySelectorAll("form.toolbar")) form.reset();
});

// A large dataset's first search has to read all its text, so a search for nothing starts that while the visitor types.
for (const input of document.querySelectorAll("[data-warms]")) {
  input.addEventListener("focus", () => fetch(input.dataset.warms), { once: true });
}

const drawer = document.querySelector(".drawer");
for (const body of document.querySelectorAll(".cells tbody:has(a)")) {
  moveByArrows(body);
  traceInDrawer(body, drawer);
}

/** The table is one stop for the Tab key, not hundreds. */
function moveByArrows(body) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  let current = body.querySelector("a");
  for (const link of body.querySelectorAll("a")) link.tabIndex = link === current ? 0 : -1;
  body.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    (current = target).tabIndex = 0;
  });
  body.addEventListener("keydown", (event) => {
    if (!steps[event.key] || event.altKey || event.metaKey) return;
    const [down, across] = steps[event.key];
    const cell = event.target.closest("td");
    body.rows[cell.parentElement.sectionRowIndex + down]?.cells[cell.cellIndex + across]?.firstElementChild.focus();
    event.preventDefault();
  });
}

function traceInDrawer(body, drawer) {
  const unmark = () => body.querySelector(".traced")?.classList.remove("traced");
  drawer.addEventListener("close", unmark);
  drawer.addEventListener("click", (event) => {
    if (event.target === drawer && event.clientX < drawer.getBoundingClientRect().left) drawer.close();
  });
  body.addEventListener("click", async (event) => {
    const link = event.target.closest("a");
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    link.classList.add("traced");
    drawer.lastElementChild.textContent = drawer.dataset.waiting;
    drawer.showModal();
    const page = await fetch(link.href).then((answer) => answer.text(), () => "");
    if (!link.classList.contains("traced")) return;
    const trace = new DOMParser().parseFromString(page, "text/html").getElementById("trace");
    if (trace) drawer.lastElementChild.replaceChildren(trace);
    else location.assign(link.href);
  });
}

// A file is sent as soon as it is chosen or dropped, unless it is too large to be taken.
for (const input of document.querySelectorAll("[data-most-bytes]")) {
  input.addEventListener("change", () => {
    input.setCustomValidity(input.files[0]?.size > input.dataset.mostBytes ? input.dataset.tooLarge : "");
    input.form.requestSubmit();
  });
}

for (const sheet of document.querySelectorAll("table.roles")) {
  sheet.addEventListener("click", ({ target }) => {
    const reason = target.closest("td")?.parentElement.querySelector("details");
    if (reason) reason.open = !reason.open;
  });
  const box = sheet.parentElement;
  box.scrollTop = (sheet.querySelector("[data-chosen]")?.offsetTop ?? 0) - 40;
}
