// A click lights up all that came from the same IR instruction, and brings the first of it into view in each other column.
document.addEventListener("click", ({ target }) => {
  if (target.closest("summary")) return;
  const wasLit = target.classList.contains("lit");
  for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
  if (wasLit || target.dataset.origin === undefined) return;
  for (const column of target.closest("section").querySelectorAll("details")) {
    const related = column.querySelectorAll(`[data-origin="${target.dataset.origin}"]`);
    for (const element of related) element.classList.add("lit");
    if (related.length === 0 || column.contains(target)) continue;
    const [own, frame] = [related[0], column].map((element) => element.getBoundingClientRect());
    if (own.top < frame.top + 30 || own.bottom > frame.bottom) column.scrollTop += own.top - frame.top - frame.height / 3;
    if (own.right < frame.left + 30 || own.left > frame.right - 30) column.scrollLeft += own.left - frame.left - frame.width / 3;
  }
});
