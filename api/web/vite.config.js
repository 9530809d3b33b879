import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "vite";

function noticeOf(directory) {
  const { name, version, license } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8"));
  const files = readdirSync(directory).filter((file) => /^(un)?licen[cs]e|^notice/i.test(file));
  const texts = files.map((file) => readFileSync(`${directory}/${file}`, "utf8").trim());
  return [`== ${name} ${version} (${license}) ==`, ...texts].join("\n\n");
}

/** Adds the licence of every package that has code or data in the bundle. */
const licences = {
  name: "licences",
  generateBundle(_options, bundle) {
    const assets = Object.values(bundle)
      .flatMap((file) => file.originalFileNames ?? [])
      .map((path) => resolve(path));
    const directories = [...this.getModuleIds(), ...assets].map(
      (id) => /\/.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0],
    );
    const notices = [...new Set(directories.filter(Boolean))].sort().map(noticeOf);
    this.emitFile({ type: "asset", fileName: "assets/licences.txt", source: `${notices.join("\n\n\n")}\n` });
  },
};

// The files' names are fixed, since api/web_files.c embeds each of them.
export default defineConfig({
  plugins: [licences],
  esbuild: { legalComments: "eof" },
  build: {
    target: "es2023",
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    rollupOptions: {
      output: { entryFileNames: "assets/index.js", assetFileNames: "assets/[name][extname]" },
      onwarn(warning, warn) {
        // Libraries say "use client" for frameworks that render on a server.
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE" && warning.code !== "SOURCEMAP_ERROR") warn(warning);
      },
    },
  },
  // `npx vite` serves the pages as they are edited, with the data of a running server.
  server: { proxy: { "/v1": process.env.ANNEAL_SERVER ?? "http://127.0.0.1:7460" } },
});
