// For `capture` under [visual] in .agents/nvst.toml. nvst runs that command once for each tree,
// with BASE_URL and SCREENSHOT_DIR set. Give Playwright `baseURL: process.env.BASE_URL`.
import { type Locator, type Page } from "@playwright/test";

const MOST_SHOTS = 10;

/** Saves a picture of the page at rest. The name must be unique in the whole run. */
export async function screenshotCheckpoint(page: Page, name: string, masks: Locator[] = []): Promise<void> {
  const folder = process.env.SCREENSHOT_DIR;
  if (!folder) return; // Playwright is being run without nvst.
  await page.evaluate(() => document.fonts.ready);
  const path = `${folder}/${encodeURIComponent(name)}.png`;
  let previous: Buffer | undefined;
  for (let shots = 0; shots < MOST_SHOTS; shots++) {
    const picture = await page.screenshot({ path, fullPage: true, animations: "disabled", caret: "hide", mask: masks });
    if (previous?.equals(picture)) return;
    previous = picture;
  }
  throw new Error(`The page keeps changing at the checkpoint "${name}". Mask what moves.`);
}
