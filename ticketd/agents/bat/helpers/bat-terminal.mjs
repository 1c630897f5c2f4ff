// The launcher tells the two helpers apart by the script's name.
import "./bat-notify.mjs";
