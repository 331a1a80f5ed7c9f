mod helpers;
mod times;
mod work;
