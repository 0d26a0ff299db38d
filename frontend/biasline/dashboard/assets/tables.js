// Fills a card's table, and keeps its order in the address (sort=card:column:asc).
(() => {
  const { set } = Biasline;
  const { own, store } = Biasline.cards;

  Biasline.drawTable = (key, chart, scene, fresh, width) => {
    const field = (index) => `c${index}`;
    const rowData = scene.rows.map((row, id) => ({
      id: String(id),
      digits: scene.digits[id],
      ...Object.fromEntries(row.map((value, index) => [field(index), value])),
    }));
    const columnDefs = chart.columns.map((headerName, index) => {
      const digits = chart.layout.digits[index];
      const { decimals } = window.dashAgGridFunctions;
      const shown = (value) => (digits === null ? String(value ?? "") : decimals(value, digits));
      const longest = Math.max(...scene.rows.map((row) => shown(row[index]).length));
      const heading = Math.max(...headerName.split(" ").map((word) => word.length));
      const flex = chart.layout.prose?.[index] ?? 1;
      const wanted = Math.max(80, 7.4 * Math.max(longest, heading) + 44);
      const minWidth = Math.min(flex > 1 ? 240 : 340, Math.max(130, width / 2.7), wanted);
      const wraps = longest > 40 || wanted > minWidth;
      const sort = ["asc", "desc"].find((way) => own("sort", key).includes(`${index}:${way}`)) ?? null;
      const column = { field: field(index), sort, headerName, cellDataType: false, flex, minWidth };
      if (digits !== null) {
        const valueFormatter = { function: `decimals(params.value, ${digits}, ${chart.layout.estimates?.includes(index) ? "params.data.digits" : "null"})` };
        return { ...column, valueFormatter, type: "rightAligned" };
      }
      const cellClass = chart.layout.opensWords && index === 0 ? "word-link" : undefined;
      return { ...column, cellClass, wrapText: wraps, autoHeight: wraps };
    });
    set({ type: "table", key }, fresh ? { columnDefs, rowData } : { rowData });
  };

  for (const type of ["click", "keyup"]) {
    document.addEventListener(type, (event) => {
      const card = event.target.closest?.(".ag-header-cell")?.closest("[data-card]");
      if (!card) return;
      setTimeout(() => {
        const header = card.querySelector("[aria-sort=ascending], [aria-sort=descending]");
        const way = header?.getAttribute("aria-sort").replace("ending", "");
        store("sort", card.dataset.card, header ? [`${header.getAttribute("col-id").slice(1)}:${way}`] : []);
      }, 50);
    }, true);
  }

  window.dashAgGridFunctions = {
    decimals(value, ofColumn, ofRow) {
      const digits = ofRow ?? ofColumn;
      const style = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
      return value?.toLocaleString("en", style).replace("-", "−") ?? "–";
    },
  };
})();
