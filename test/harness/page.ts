import type { Page } from 'playwright-core';

/** Of two with the same name, the one in a dialog. */
export function press(page: Page, name: string) {
  return page.getByRole('button', { name, exact: true }).last().click();
}

/** The text of a table's cells. */
export async function rowsOf(page: Page, name: string) {
  const table = page.getByRole('table', { name, exact: true });
  await table.waitFor();
  return table
    .locator('tbody tr')
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent.trim())));
}
