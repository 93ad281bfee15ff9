import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

// Under a test runner, React would otherwise be bundled as its slow development build.
process.env.NODE_ENV = 'production';

export default defineConfig({
  plugins: [react()],
  resolve: { alias: { 'csv-stringify/sync': 'csv-stringify/browser/esm/sync' } },
  logLevel: 'warn',
  // The coordinator puts a fresh nonce in this one's place.
  html: { cspNonce: 'CSP_NONCE' },
  build: {
    outDir: '../../dist/console',
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    license: { fileName: 'licenses.md' },
  },
});
