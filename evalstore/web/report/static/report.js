// The report is whole without this. It only names the article on a map that is nearest the pointer.
for (const maps of document.querySelectorAll(".maps")) {
  const articles = JSON.parse(maps.querySelector("script").textContent);
  for (const map of maps.querySelectorAll(".map")) {
    const point = (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
      const distance = (dot) => Math.hypot(dot.cx.baseVal.value - x, dot.cy.baseVal.value - y);
      const nearest = [...map.querySelectorAll("circle")].reduce((a, b) => (distance(b) < distance(a) ? b : a));
      const [id, title, category] = articles[nearest.dataset.n];
      map.querySelector(".nearest")?.classList.remove("nearest");
      nearest.classList.add("nearest");
      map.nextElementSibling.textContent = `${category ? `[${category}] ` : ""}${title} (${id})`;
    };
    map.addEventListener("pointermove", point);
    map.addEventListener("pointerdown", point);
  }
}
