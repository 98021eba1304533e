/** What scripts/demo runs. */
@NullMarked
package io.binlogrelay.it.demo;

import org.jspecify.annotations.NullMarked;
