/** Aligns columns. Names come from whoever ran a node, so none may carry a terminal's escape codes. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => String(cell).replace(/[\p{Cc}\p{Cf}]/gu, "\uFFFD")));
  const widthOf = (column: number): number =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0);
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? [];
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
