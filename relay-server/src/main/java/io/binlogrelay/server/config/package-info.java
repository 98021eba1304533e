/** The config file and the checked values read from it. */
@NullMarked
package io.binlogrelay.server.config;

import org.jspecify.annotations.NullMarked;
