// What a page does by itself: say when it is stale, fetch streets, and filter its stations.
const stale = document.querySelector(".stale");
function checkAge() {
  const hours = Math.floor((Date.now() - Date.parse(stale.dataset.made)) / 3.6e6);
  const age = hours < 72 ? `${hours} hours` : `${Math.floor(hours / 24)} days`;
  stale.textContent = `This page is ${age} old, and may not show the air as it is now.`;
  stale.hidden = hours < Number(stale.dataset.hours);
}
if (stale) {
  checkAge();
  setInterval(checkAge, 60_000); // a page on a wall is never reloaded
}

const tiles = document.querySelector(".tiles");
if (tiles && navigator.onLine) {
  for (const { url, x, y, size } of JSON.parse(tiles.dataset.tiles)) {
    const image = document.createElementNS("http://www.w3.org/2000/svg", "image");
    for (const [name, value] of Object.entries({ x, y, width: size, height: size, href: url })) {
      image.setAttribute(name, value);
    }
    image.onerror = () => image.remove();
    image.onload = () => (document.querySelector(".streets").hidden = false);
    tiles.append(image);
  }
}

document.querySelector(".filter")?.addEventListener("input", ({ target }) => {
  for (const row of target.closest("div").querySelectorAll("tbody tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});
