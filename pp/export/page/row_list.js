// A scrolling list with a keyboard cursor. Only the rows in view exist, so its length costs nothing.

class RowList {
  static rowHeight = 22;

  /**
   * @param {HTMLElement} element Its first child is the row of titles.
   * @param {(index: number) => HTMLElement} makeRow
   * @param {(index: number, target: Element | null) => void} activate On a click, and on Enter.
   * @param {() => void} moved After the cursor has.
   */
  constructor(element, makeRow, activate, moved = () => {}) {
    this.moved = moved;
    this.message = make("p", "empty");
    this.element = element;
    this.makeRow = makeRow;
    this.rows = make("div", "rows");
    this.length = 0;
    this.cursor = 0;
    this.shown = "";
    this.rows.setAttribute("role", "rowgroup");
    element.append(this.rows, this.message);

    element.addEventListener("scroll", () => this.fillView());
    new ResizeObserver(() => this.fillView()).observe(element);
    this.rows.addEventListener("click", (event) => {
      const index = this.indexAt(event);
      if (index < this.length && getSelection()?.isCollapsed) {
        this.moveTo(index);
        activate(index, /** @type {Element} */ (event.target));
      }
    });
    const activateCursor = () => this.length > 0 && activate(this.cursor, null);
    onKeys(element, {
      ArrowUp: () => this.moveTo(this.cursor - 1),
      ArrowDown: () => this.moveTo(this.cursor + 1),
      PageUp: () => this.moveTo(this.cursor - this.rowsInView()),
      PageDown: () => this.moveTo(this.cursor + this.rowsInView()),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(this.length - 1),
      Enter: activateCursor,
      " ": activateCursor,
    });
  }

  /** @param {MouseEvent} event */
  indexAt(event) {
    return Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / RowList.rowHeight);
  }

  rowsInView() {
    return Math.max(1, Math.floor(this.element.clientHeight / RowList.rowHeight) - 1);
  }

  /** Draws the rows anew. @param {number} length */
  show(length, whyEmpty = "") {
    this.message.textContent = length === 0 ? whyEmpty : "";
    this.length = length;
    this.cursor = clamp(this.cursor, 0, length - 1);
    this.shown = "";
    this.rows.style.paddingTop = "0";
    this.rows.style.height = `${length * RowList.rowHeight}px`;
    this.element.setAttribute("aria-rowcount", String(length + 1));
    this.fillView();
  }

  /** Moves the cursor, and scrolls to it. @param {number} index */
  moveTo(index) {
    this.cursor = clamp(index, 0, this.length - 1);
    const least = (this.cursor + 1 - this.rowsInView()) * RowList.rowHeight;
    this.element.scrollTop = clamp(this.element.scrollTop, least, this.cursor * RowList.rowHeight);
    this.fillView();
    this.moved();
  }

  fillView() {
    const spare = 8;
    const first = Math.max(0, Math.floor(this.element.scrollTop / RowList.rowHeight) - spare);
    const end = Math.min(this.length, first + this.rowsInView() + 2 * spare);
    if (this.shown !== `${first}-${end}`) {
      this.shown = `${first}-${end}`;
      this.rows.style.paddingTop = `${first * RowList.rowHeight}px`;
      this.rows.replaceChildren(...Array.from({ length: end - first }, (_, offset) => this.row(first + offset)));
    }
    const cursor = `${this.element.id}-${this.cursor}`;
    for (const row of this.rows.children) row.classList.toggle("cursor", row.id === cursor);
    this.element.setAttribute("aria-activedescendant", cursor);
  }

  /** @param {number} index */
  row(index) {
    const row = this.makeRow(index);
    row.id = `${this.element.id}-${index}`;
    row.setAttribute("role", "row");
    row.setAttribute("aria-rowindex", String(index + 2));
    for (const cell of row.children) cell.setAttribute("role", "gridcell");
    return row;
  }
}
