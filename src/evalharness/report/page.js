const form = document.getElementById("filters");
const rows = [...document.querySelectorAll("#cases > tbody > tr")];

function applyFilters() {
  const { text, ...menus } = Object.fromEntries(new FormData(form));
  for (const row of rows) {
    const chosen = Object.entries(menus).every(([name, value]) => !value || row.dataset[name] === value);
    row.hidden = !chosen || !row.textContent.toLowerCase().includes(text.toLowerCase());
  }
  form.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} cases`;
}

if (form) {
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  applyFilters();
}
