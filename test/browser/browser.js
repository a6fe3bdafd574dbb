import { chromium } from "playwright-core";

/** Debian's Chromium, unless CHROMIUM names another. */
export const launch = () => chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
