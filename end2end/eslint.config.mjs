// Paths are relative to the repository's root, from which scripts/test runs ESLint.
import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['end2end/results/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { files: ['app/assets/**/*.{js,mjs}'], languageOptions: { globals: globals.browser } },
  {
    files: ['end2end/**/*.{js,mjs}'],
    // Journeys pass functions into the page, so they see the browser's names too.
    languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } },
    // Playwright requires `({}, use)` of a fixture that depends on no other.
    rules: { 'no-empty-pattern': ['error', { allowObjectPatternsAsParameters: true }] },
  },
];
