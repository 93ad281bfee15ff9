// The conformance kit: one suite that every plugin must pass, built in or not.
export { defineFixture, type Fixture, type SetUp } from './fixture.js';
export { assertConformance, checkConformance, type CheckResult, type KitOptions } from './kit.js';
