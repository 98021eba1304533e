/**
 * The config file. {@code ConfigSchema} lists every key, and {@code ConfigFile} reads them into a {@code RelayConfig}.
 */
@NullMarked
package io.binlogrelay.server.config;

import org.jspecify.annotations.NullMarked;
