<?php

// Starts domgym's reporter, and then runs the router script that `php -S` was given.

declare(strict_types=1);

require_once __DIR__ . '/reporter.php';

\Domgym\Reporter::start();
if ($_SERVER['SCRIPT_FILENAME'] === getenv('DOMGYM_PHP_ROUTER')) {
    $_SERVER['SCRIPT_FILENAME'] = getenv('DOMGYM_PHP_OWN_ROUTER');
}
return require getenv('DOMGYM_PHP_OWN_ROUTER');
