#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../shared/version.js';

await new Command('bkp').version(VERSION).parseAsync();
