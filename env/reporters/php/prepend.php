<?php

// Starts domgym's reporter, and then runs the `auto_prepend_file` that this one has replaced.

declare(strict_types=1);

require_once __DIR__ . '/reporter.php';

\Domgym\Reporter::start();
if (get_cfg_var('domgym.own_prepend_file')) {
    require get_cfg_var('domgym.own_prepend_file');
}
